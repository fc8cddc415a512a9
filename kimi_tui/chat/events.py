"""What a turn tells the screen or `ask`, and what it asks them."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from kimi_tui.core.errors import ApiError
from kimi_tui.core.messages import Node, ToolCall


@dataclass(slots=True)
class Waiting:
    """The turn waits for something, such as the first word of a reply."""

    phase: str


@dataclass(slots=True)
class Retrying:
    error: ApiError
    seconds: float
    attempt: int
    fallback: bool


@dataclass(slots=True)
class ReplyBegan:
    """The node is on the branch. Its text is filled in only when the reply ends."""

    node: Node


@dataclass(slots=True)
class Text:
    content: str
    reasoning: str


@dataclass(slots=True)
class ReplyEnded:
    node: Node


@dataclass(slots=True)
class CallChanged:
    node: Node
    index: int
    state: Literal["asking", "running", "done", "failed"]


Event = Waiting | Retrying | ReplyBegan | Text | ReplyEnded | CallChanged


@dataclass(frozen=True)
class Decision:
    verdict: Literal["once", "session", "deny"]
    reason: str = ""


@dataclass(frozen=True)
class Frontend:
    """`approve` gets a call and what it would run. `go_on` is asked at each round limit."""

    emit: Callable[[Event], None]
    approve: Callable[[ToolCall, str], Awaitable[Decision]]
    go_on: Callable[[int], Awaitable[bool]]
