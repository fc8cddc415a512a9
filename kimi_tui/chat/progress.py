"""How far a run has come, worked out from its events, for whoever looks and whenever."""

import time

from kimi_tui.chat import events
from kimi_tui.core.errors import Retry
from kimi_tui.core.messages import Node
from kimi_tui.core.usage import token_weight


class LiveReply:
    """The reply that is arriving. Its pieces only grow, so a reader can take just the new ones."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.content: list[str] = []
        self.reasoning: list[str] = []
        self.content_tokens = self.reasoning_tokens = 0.0
        self.first_text_at = self.last_text_at = time.monotonic()

    def add(self, content: str, reasoning: str) -> None:
        self.last_text_at = time.monotonic()
        if reasoning:
            self.reasoning.append(reasoning)
            self.reasoning_tokens += token_weight(reasoning)
        if content:
            self.content.append(content)
            self.content_tokens += token_weight(content)


class Progress:
    """Times are those of the monotonic clock. `calls` is by node id and position."""

    def __init__(self) -> None:
        self.phase = "waiting"
        self.began_at = time.monotonic()
        self.ended_at: float | None = None
        self.live: LiveReply | None = None
        self.retry: Retry | None = None
        self.retry_at = 0.0
        self.calls: dict[tuple[str, int], events.CallState] = {}

    @property
    def seconds(self) -> float:
        return (self.ended_at or time.monotonic()) - self.began_at

    def follow(self, event: events.Event) -> None:
        match event:
            case events.Text(_, content, reasoning) if self.live:
                self.live.add(content, reasoning)
                self.phase = "writing" if self.live.content else "thinking"
            case events.Waiting(_, phase):
                self.phase, self.retry = phase, None
            case events.Retrying(_, retry):
                self.retry = retry
                self.retry_at = time.monotonic() + retry.seconds
            case events.ReplyBegan(_, node):
                self.live, self.retry = LiveReply(node), None
            case events.ReplyEnded(_, node):
                self.live = None
                for index in range(len(node.message.tool_calls)):
                    self.calls[node.id, index] = "waiting"
            case events.CallChanged(_, node, index, state):
                self.phase = "asking you" if state == "asking" else "using tools"
                self.calls[node.id, index] = state
                if "running" not in self.calls.values():
                    self.retry = None  # a search that had to wait is over
            case events.RunEnded():
                self.ended_at, self.retry, self.calls = time.monotonic(), None, {}
