"""Slash commands and paths, as they are typed."""

import os
import re
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

from kimi_tui.ui.action import Action
from kimi_tui.ui.commands import SLASHES, plain_name

# The menu leads with these. The rest follow in the table's order, those with a key last.
_MOST_USED = "new sessions model effort compare aside attach search usage copy export help"
_MENTION = re.compile(r'(?<!\S)@("[^"]*|[^\s"]*)$')
_PATH_ARGUMENT = re.compile(r"/(?:attach|schema) (.*)")
_MAX_LISTED = 5000


class Suggestion(NamedTuple):
    """Accepting it replaces the last `replaces` characters with `text`.

    Unless it is `certain`, it is only a guess at what was typed, and enter does not take it.
    """

    label: str
    detail: str
    replaces: int
    text: str
    action: Action | None = None
    certain: bool = False


def _commands(typed: str, actions: Mapping[str, Action]) -> list[Suggestion]:
    """Names that start so, then names with these letters in order, then titles with the word."""
    name, most_used = plain_name(typed[1:]), _MOST_USED.split()
    letters = re.compile(".*".join(map(re.escape, name[1:])))

    def closeness(action: Action) -> int | None:
        names = (action.command, *action.aliases)
        tests = (
            name in names,
            action.command.startswith(name),
            any(alias.startswith(name) for alias in action.aliases),
            name[1:] in action.command,
            letters.search(action.command),
            name[1:] in action.title.lower(),
        )
        return next((rank for rank, passed in enumerate(tests) if passed), None)

    def use(action: Action) -> int:
        return most_used.index(action.id) if action.id in most_used else 99 + bool(action.keys)

    found = [(rank, a) for a in actions.values() if (rank := closeness(a)) is not None]
    found.sort(key=lambda pair: (pair[0], use(pair[1])))
    return [
        Suggestion(f"{a.command} {a.argument}", a.title, len(typed), a.command + " ", a, rank < 3)
        for rank, a in found
    ]


def suggest(text: str, before_cursor: str, actions: Mapping[str, Action]) -> list[Suggestion]:
    if text == before_cursor and re.fullmatch(rf"[{SLASHES}][\w-]{{0,30}}", text):
        return _commands(text, actions)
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
