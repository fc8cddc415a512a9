"""Telling a slash command from a message."""

import os
import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from kimi_tui.core.errors import nearest
from kimi_tui.ui.action import Action

# With a Chinese input method, the slash key gives one of the other two.
SLASHES = "/／、"
_COMMAND = re.compile(rf"([{SLASHES}])([^\W\d][^\s/]*|[?？])(?:\s+(.*))?", re.DOTALL)


class Command(NamedTuple):
    action: Action
    argument: str


class Doubt(NamedTuple):
    """It looks like a command and is none, so it should not be paid for by accident."""

    reason: str


def command_names(actions: Mapping[str, Action]) -> dict[str, Action]:
    return {name: a for a in actions.values() for name in (a.command, *a.aliases)}


def plain_name(word: str) -> str:
    return "/" + unicodedata.normalize("NFKC", word).lower().replace("_", "-")


def parse_command(text: str, actions: Mapping[str, Action]) -> Command | Doubt | None:
    """None for a message, even one that starts with a path."""
    if not (match := _COMMAND.fullmatch(text)):
        return None
    slash, name, argument = match[1], plain_name(match[2]), (match[3] or "").strip()
    names = command_names(actions)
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
