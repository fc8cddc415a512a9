"""What a run tells its front end, and what it asks. Each event names its run by id."""

from collections.abc import Awaitable, Callable
from typing import Literal

from msgspec import Struct, field

from kimi_tui.chat.allowance import Allowance
from kimi_tui.core.errors import Retry
from kimi_tui.core.messages import Node, ToolCall

CallState = Literal["waiting", "asking", "running", "done", "failed"]


class Waiting(Struct):
    """The run waits for something, such as the first word of a reply."""

    run: str
    phase: str


class Retrying(Struct):
    run: str
    retry: Retry


class ReplyBegan(Struct):
    """The node is in the tree. Its text is filled in only when the reply ends."""

    run: str
    node: Node


class Text(Struct):
    run: str
    content: str
    reasoning: str


class ReplyEnded(Struct):
    run: str
    node: Node


class CallChanged(Struct):
    run: str
    node: Node
    index: int
    state: CallState


class RunEnded(Struct):
    run: str


Event = Waiting | Retrying | ReplyBegan | Text | ReplyEnded | CallChanged | RunEnded
Emit = Callable[[Event], None]


class Decision(Struct, frozen=True):
    """`stop` denies the call and ends the run that made it."""

    verdict: Literal["once", "session", "deny", "stop"]
    reason: str = ""


class Frontend(Struct, frozen=True):
    """`approve` gets a call and what it would run. `go_on` is asked at each round limit.

    `allowance` is for one turn only.
    """

    emit: Emit
    approve: Callable[[ToolCall, str], Awaitable[Decision]]
    go_on: Callable[[int], Awaitable[bool]]
    allowance: Allowance = field(default_factory=Allowance)
