"""What a tool is."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from msgspec import Struct

from kimi_tui.core.text import redact, repair


class Result(NamedTuple):
    text: str
    failed: bool = False


def failure(reason: str) -> Result:
    return Result(f"Error: {reason}", failed=True)


def tidy_output(text: str, limit: int, *, cut: bool = False) -> str:
    """A program's output, fit to store: valid, without a key, and with any cut marked."""
    text = redact(repair(text))
    if cut or len(text) > limit:
        return f"{text[:limit]}\n[output cut at {limit:,} characters]"
    return text


class Tool(Struct, frozen=True):
    """`parameters` is the schema as its owner wrote it; `offered` is the service's dialect of it.

    `origin` tells the user what would run.
    """

    name: str
    description: str
    parameters: dict[str, Any]
    offered: dict[str, Any]
    run: Callable[[dict[str, Any]], Awaitable[Result]]
    origin: str
    trusted: bool = False

    def wire(self) -> dict[str, Any]:
        function = {"name": self.name, "description": self.description, "parameters": self.offered}
        return {"type": "function", "function": function}
