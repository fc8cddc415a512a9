"""What a chat's controller announces, so that nothing has to remember to redraw."""

from collections.abc import Callable
from typing import Generic, TypeVar

from msgspec import Struct

T = TypeVar("T")


class Signal(Generic[T]):
    def __init__(self) -> None:
        self._listeners: list[Callable[[T], object]] = []

    def subscribe(self, listener: Callable[[T], object]) -> None:
        self._listeners.append(listener)

    def announce(self, news: T) -> None:
        for listener in self._listeners:
            listener(news)


class ChatChanged(Struct):
    """The messages, the settings, a run's state or the waiting questions."""


class TextArrived(Struct):
    """A live reply has grown by `size` characters, and nothing else has changed."""

    size: int


class DraftChanged(Struct):
    """Something that is not yet sent: the text, its attachments or the queue."""


class Stored(Struct):
    """A prompt is in the session, and so no longer unsent."""


class SendBegan(Struct):
    """The user asked for something whose reply will come at the end of the shown branch."""


class Finished(Struct):
    """Some work ended by itself. `needs_key` is a failure that another key would mend."""

    seconds: float
    failed: bool
    needs_key: bool = False


class ShowMatch(Struct):
    """A search of the sessions found `word` in this message."""

    node_id: str
    word: str


class SettingsPicked(Struct):
    names: tuple[str, ...]


class Notice(Struct):
    """Something to say for a moment. With no text, the last one is out of date."""

    text: str = ""
    style: str = "muted"


class Bug(Struct):
    error: BaseException


News = (
    ChatChanged
    | TextArrived
    | DraftChanged
    | Stored
    | SendBegan
    | Finished
    | ShowMatch
    | SettingsPicked
    | Notice
    | Bug
)
Announce = Callable[[News], None]
