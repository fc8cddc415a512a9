"""The types that describe an action: its name, keys and command, and how to run it."""

import re
from collections.abc import Coroutine
from typing import Any, NamedTuple, Protocol

from textual.message import Message

from kimi_tui.core.language import local, phrase

Later = Coroutine[Any, Any, None] | None  # the work that an action leaves to run in the background

GROUPS = {
    "writing": phrase("Writing"),
    "reading": phrase("Reading"),
    "message": phrase("On a selected message"),
    "chats": phrase("Several chats and versions"),
    "settings": phrase("Settings"),
    "tools": phrase("Tools and attachments"),
    "sessions": phrase("Saved chats"),
    "spending": phrase("Cost and context"),
    "general": phrase("General"),
}
_PLACEHOLDERS = {
    "AMOUNT": phrase("AMOUNT"),
    "COMMAND": phrase("COMMAND"),
    "EFFORT": phrase("EFFORT"),
    "FILE": phrase("FILE"),
    "FOLDER": phrase("FOLDER"),
    "MODEL": phrase("MODEL"),
    "NAME": phrase("NAME"),
    "NUMBER": phrase("NUMBER"),
    "PATH": phrase("PATH"),
    "QUESTION": phrase("QUESTION"),
    "TEXT": phrase("TEXT"),
    "TITLE": phrase("TITLE"),
}


class Action(NamedTuple):
    """Something that the user can do with a key, a slash command or the palette.

    `argument` describes the command's argument, in [brackets] if it is optional. A `hint` puts the
    action in the footer. `aliases` are the names that other programs have for the command.
    """

    id: str
    title: str
    keys: str = ""
    argument: str = ""
    hint: str = ""
    aliases: tuple[str, ...] = ()
    group: str = ""

    @property
    def command(self) -> str:
        return "/" + self.id.replace("_", "-")

    @property
    def usage(self) -> str:
        """The command with its argument, whose placeholders are in the user's language."""
        argument = re.sub("[A-Z]+", lambda m: local(_PLACEHOLDERS.get(m[0], m[0])), self.argument)
        return f"{self.command} {argument}".strip()

    @property
    def needs_argument(self) -> bool:
        return self.argument[:1] not in ("", "[")

    @property
    def needs_message(self) -> bool:
        """Whether the action's keys need a selected message. Such keys may be plain letters."""
        return self.group == "message"


class Perform(Message):
    """A request, usually from a click, to run an action.

    `text` is the action's id, followed by a space and the argument if there is one.
    """

    def __init__(self, text: str) -> None:
        super().__init__()
        self.action_id, _, self.argument = text.partition(" ")


class Performer(Protocol):
    def __call__(self, action_id: str, argument: str = "", typed: str = "") -> None:
        """Run an action.

        `typed` is the whole command as typed, which is put back in the text box if the action
        fails.
        """
