"""What an action is called, and how it is reached."""

from collections.abc import Coroutine
from typing import Any, NamedTuple, Protocol

from textual.message import Message

Later = Coroutine[Any, Any, None] | None  # what an action leaves to run in the background

GROUPS = {
    "writing": "Writing",
    "reading": "Reading",
    "message": "On a selected message",
    "chats": "Several chats and versions",
    "settings": "Settings",
    "tools": "Tools and attachments",
    "sessions": "Sessions",
    "spending": "Cost and context",
    "general": "General",
}


class Action(NamedTuple):
    """`argument` is in [brackets] if optional. `hint` puts the action in the footer.

    `aliases` are the names that other programs have for the command.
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
    def needs_argument(self) -> bool:
        return self.argument[:1] not in ("", "[")

    @property
    def needs_message(self) -> bool:
        """Its keys work only while a message is selected, so they may be plain letters."""
        return self.group == "message"


class Perform(Message):
    """A click asks for an action. `text` is its id, and any argument after a space."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.action_id, _, self.argument = text.partition(" ")


class Performer(Protocol):
    def __call__(self, action_id: str, argument: str = "", typed: str = "") -> None:
        """`typed` is the whole command, which returns to the text box if the action fails."""
