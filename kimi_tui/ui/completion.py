"""Slash commands and paths, as they are typed."""

import difflib
import os
import re
from itertools import islice
from typing import NamedTuple

from kimi_tui.core.errors import UsageError, nearest
from kimi_tui.ui.actions import COMMANDS, Action

_MENTION = re.compile(r'(?<!\S)@("[^"]*|[^\s"]*)$')
_PATH_ARGUMENT = re.compile(r"/(?:attach|schema) (.*)")
_MAX_LISTED = 5000


class Suggestion(NamedTuple):
    """Accepting it replaces the last `replaces` characters with `text`."""

    label: str
    detail: str
    replaces: int
    text: str
    action: Action | None = None


def parse_command(text: str) -> tuple[Action, str] | None:
    """None for a message, even one that starts with a path."""
    match = re.fullmatch(r"(/[A-Za-z_-]+)(?:\s+(.*))?", text, re.DOTALL)
    if not match:
        return None
    word, argument = match[1].lower().replace("_", "-"), (match[2] or "").strip()
    if word in COMMANDS and not (argument and not COMMANDS[word].argument):
        return COMMANDS[word], argument
    if os.path.exists(match[1]):
        return None
    if word in COMMANDS:
        advice = "takes nothing after it."
    elif argument and not difflib.get_close_matches(word, COMMANDS, cutoff=0.8):
        return None
    else:
        advice = f"is not a command. {nearest(word, COMMANDS)}"
    raise UsageError(f"{word} {advice} To send it as a message, start with a space.")


def suggest(text: str, before_cursor: str) -> list[Suggestion]:
    if text == before_cursor and re.fullmatch(r"/[A-Za-z-]*", text):
        names = sorted((c for c in COMMANDS if c.startswith(text.lower())), key=lambda c: c != text)
        return [
            Suggestion(f"{a.command} {a.argument}", a.title, len(text), a.command + " ", a)
            for a in map(COMMANDS.__getitem__, names)
        ]
    if match := _PATH_ARGUMENT.fullmatch(before_cursor):
        return [Suggestion(path, "", len(match[1]), path) for path in _paths(match[1])]
    if match := _MENTION.search(before_cursor):
        paths = _paths(match[1].removeprefix('"'))
        return [Suggestion(path, "", len(match[1]), _mention(path)) for path in paths]
    return []


def _mention(path: str) -> str:
    quote = '"' if " " in path else ""
    return quote + path if path.endswith("/") else f"{quote}{path}{quote} "


def _paths(typed: str) -> list[str]:
    folder, slash, start = typed.rpartition("/")
    try:
        with os.scandir(os.path.expanduser(folder + slash) or ".") as entries:
            return sorted(
                folder + slash + entry.name + "/" * entry.is_dir()
                for entry in islice(entries, _MAX_LISTED)
                if entry.name.lower().startswith(start.lower())
                and entry.name.isprintable()
                and (start or not entry.name.startswith("."))
            )
    except (OSError, ValueError):
        return []
