"""Telling a slash command from a message."""

import os
import re
import unicodedata
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from kimi_tui.config.named_files import named_files
from kimi_tui.core.errors import nearest
from kimi_tui.ui.action import Action

# With a Chinese input method, the slash key gives one of the other two.
SLASHES = "/／、"
_COMMAND = re.compile(rf"([{SLASHES}])([^\W\d][^\s/]*|[?？])(?:\s+(.*))?", re.DOTALL)
SAVED_PROMPTS = "prompts"


class Command(NamedTuple):
    action: Action
    argument: str


class Doubt(NamedTuple):
    """It looks like a command and is none, so it should not be paid for by accident."""

    reason: str


def command_names(actions: Mapping[str, Action]) -> dict[str, Action]:
    return {name: a for a in actions.values() for name in (a.command, *a.aliases)}


def with_saved_prompts(actions: Mapping[str, Action], folder: Path) -> dict[str, Action]:
    """Each is a command too, unless a built-in one has its name."""
    taken = command_names(actions)
    saved = {
        name: Action(name, "Your saved prompt", argument="[TEXT]", group=SAVED_PROMPTS)
        for name in named_files(folder)
        if f"/{name}" not in taken
    }
    return {**saved, **actions}


def plain_name(word: str) -> str:
    return "/" + unicodedata.normalize("NFKC", word).lower().replace("_", "-")


def parse_command(text: str, actions: Callable[[], Mapping[str, Action]]) -> Command | Doubt | None:
    """None for a message, even one that starts with a path."""
    if not (match := _COMMAND.fullmatch(text)):
        return None
    slash, name, argument = match[1], plain_name(match[2]), (match[3] or "").strip()
    names = command_names(actions())
    if action := names.get(name):
        if action.argument or not argument:
            return Command(action, argument)
        advice = "takes nothing after it."
    elif slash == "、":
        return None  # it is ordinary punctuation too
    else:
        advice = f"is not a command. {nearest(name, names)}"
    if os.path.exists(f"/{match[2]}"):
        return None
    return Doubt(f"{name[:40]} {advice} Enter again sends it as a message.")
