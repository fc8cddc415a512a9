"""What a turn tells the screen or `ask`, and what it asks them."""

from collections.abc import Awaitable, Callable
from typing import Literal

from msgspec import Struct

from kimi_tui.core.errors import ApiError
from kimi_tui.core.messages import Node, ToolCall


class Waiting(Struct):
    """The turn waits for something, such as the first word of a reply."""

    phase: str


class Retrying(Struct):
    error: ApiError
    seconds: float
    attempt: int
    fallback: bool


class ReplyBegan(Struct):
    """The node is on the branch. Its text is filled in only when the reply ends."""

    node: Node


class Text(Struct):
    content: str
    reasoning: str


class ReplyEnded(Struct):
    node: Node


class CallChanged(Struct):
    node: Node
    index: int
    state: Literal["asking", "running", "done", "failed"]


Event = Waiting | Retrying | ReplyBegan | Text | ReplyEnded | CallChanged


class Decision(Struct, frozen=True):
    verdict: Literal["once", "session", "deny"]
    reason: str = ""


class Frontend(Struct, frozen=True):
    """`approve` gets a call and what it would run. `go_on` is asked at each round limit."""

    emit: Callable[[Event], None]
    approve: Callable[[ToolCall, str], Awaitable[Decision]]
    go_on: Callable[[int], Awaitable[bool]]
