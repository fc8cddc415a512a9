"""Telling a slash command from a message."""

import os
import re
import unicodedata
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from kimi_tui.config.named_files import named_files
from kimi_tui.core.errors import nearest
from kimi_tui.core.language import joined, phrase
from kimi_tui.ui.action import Action

# With a Chinese input method, the slash key types one of the other two characters.
SLASHES = "/／、"
_COMMAND = rf"([{SLASHES}])([^\W\d][^\s/]*|[?？])(?:\s+(.*))?"
SAVED_PROMPTS = "prompts"


class Command(Struct, frozen=True):
    action: Action
    argument: str


class Doubt(Struct, frozen=True):
    """Text that looks like a command but is not one. It is only sent if the user insists."""

    reason: str


def command_names(actions: Mapping[str, Action]) -> dict[str, Action]:
    return {name: a for a in actions.values() for name in (a.command, *a.aliases)}


def with_saved_prompts(actions: Mapping[str, Action], folder: Path) -> dict[str, Action]:
    """The actions plus a command for each saved prompt whose name is not already taken."""
    taken = command_names(actions)
    title = phrase("Your saved prompt")
    saved = {
        name: Action(name, title, argument="[TEXT]", group=SAVED_PROMPTS)
        for name in named_files(folder)
        if f"/{name}" not in taken
    }
    return {**saved, **actions}


def plain_name(word: str) -> str:
    return "/" + unicodedata.normalize("NFKC", word).lower().replace("_", "-")


def parse_command(text: str, actions: Callable[[], Mapping[str, Action]]) -> Command | Doubt | None:
    """Parse text as a slash command. Return None for a message, even one that starts with a path.

    A word that could mean several commands runs none of them, and opens the palette on that word.
    """
    if not (match := re.fullmatch(_COMMAND, text, re.DOTALL)):
        return None
    from kimi_tui.ui import search_words

    slash, name, argument = match[1], plain_name(match[2]), (match[3] or "").strip()
    known, word, shown = actions(), name[1:], name[:40]
    names = command_names(known)
    action = names.get(name) or known.get(search_words.named_in_chinese(word) or "")
    if action and (action.argument or not argument):
        return Command(action, argument)
    if os.path.exists(f"/{match[2]}"):
        return None
    meant = search_words.meanings(word)
    if not (meant or argument or word.isascii()):
        meant = search_words.meanings_of_start(word)
    if action:
        advice = phrase("{command} takes nothing after it.", command=shown)
    elif meant and not argument:
        return Command(known["palette"], word)
    elif meant:
        commands = joined(", ", (known[each].command for each in meant))
        advice = phrase("{word} is not a command. Try {commands}.", word=shown, commands=commands)
    elif slash == "、":
        return None  # 、 is also ordinary Chinese punctuation
    else:
        advice = phrase("{word} is not a command.", word=shown)
    closest = nearest(name, names) if word.isascii() and not (action or meant) else ""
    way_on = phrase("Press enter again to send it as a message.")
    return Doubt(joined(" ", [advice, closest, way_on]))
