"""Joining a reply's chunks, or reading its one JSON body, into a message."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from kimi_tui.api import faults
from kimi_tui.core.messages import Function, Message, ToolCall
from kimi_tui.core.text import one_line, repair
from kimi_tui.core.usage import Usage


class _Text:
    """Text that arrives in pieces. Half an emoji waits for its other half."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self._half = ""

    def add(self, piece: str) -> str:
        if self._half or not piece.isascii():
            piece, self._half = self._half + piece, ""
            if "\ud800" <= piece[-1] <= "\udbff":
                piece, self._half = piece[:-1], piece[-1]
            piece = repair(piece)
        self.pieces.append(piece)
        return piece

    def whole(self) -> str:
        return "".join(self.pieces) + repair(self._half)


@dataclass
class _Call:
    id: str = ""
    type: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)


def _string(value: object) -> str:
    return value if isinstance(value, str) else ""


class Assembler:
    """Takes any JSON without failing, except for an error that the server reports.

    `on_text` gets each new piece of content and of reasoning.
    """

    def __init__(self, on_text: Callable[[str, str], None]) -> None:
        self.usage: Usage | None = None
        self.finish_reason: str | None = None
        self.accepted = False
        self.has_output = False
        self.unreadable = 0
        self._on_text = on_text
        self._content = _Text()
        self._reasoning = _Text()
        self._saw_reasoning = False
        self._calls: dict[int, _Call] = {}

    def feed(self, data: str) -> None:
        try:
            chunk = json.loads(data)
        except (ValueError, RecursionError):
            chunk = None
        if not isinstance(chunk, dict):
            self.unreadable += 1
            return
        if chunk.get("error"):
            raise faults.from_document(200, chunk)
        choices = chunk.get("choices")
        if choices and isinstance(choices, list) and isinstance(choices[0], dict):
            self._choice(choices[0])
        self._usage(chunk.get("usage"))

    def _usage(self, usage: object) -> None:
        if usage and isinstance(usage, dict):
            self.usage = Usage.from_wire(usage)

    def _choice(self, choice: dict[str, Any]) -> None:
        delta = choice.get("delta") or choice.get("message")
        if isinstance(delta, dict):
            self._delta(delta, whole=not choice.get("delta"))
        if reason := choice.get("finish_reason"):
            self.finish_reason = one_line(repair(str(reason)), 60)
        self._usage(choice.get("usage"))

    def _delta(self, delta: dict[str, Any], *, whole: bool) -> None:
        thought = delta.get("reasoning_content") or delta.get("reasoning")
        self._saw_reasoning |= isinstance(thought, str) or delta.get("reasoning_content") == ""
        content, reasoning = _string(delta.get("content")), _string(thought)
        if content or reasoning:
            self.has_output = True
            self._on_text(
                content and self._content.add(content), reasoning and self._reasoning.add(reasoning)
            )
        calls = delta.get("tool_calls")
        if isinstance(calls, list):
            for position, fragment in enumerate(calls):
                if isinstance(fragment, dict):
                    self._fragment(position if whole else fragment.get("index"), fragment)

    def _fragment(self, index: object, fragment: dict[str, Any]) -> None:
        self.has_output = True
        call_id = _string(fragment.get("id"))
        if not isinstance(index, int):
            # Without an index, a new id starts a call and anything else extends the last.
            index = max(self._calls, default=0)
            if call_id and index in self._calls and self._calls[index].id != call_id:
                index += 1
        call = self._calls.setdefault(index, _Call())
        call.id = call.id or call_id
        call.type = call.type or _string(fragment.get("type"))
        function = fragment.get("function")
        if isinstance(function, dict):
            call.name = call.name or _string(function.get("name"))
            arguments = function.get("arguments")
            call.arguments.append(
                json.dumps(arguments) if isinstance(arguments, dict) else _string(arguments)
            )

    def message(self) -> Message:
        calls = tuple(
            ToolCall(
                repair(call.id) or f"call_{index}",
                repair(call.type) or "function",
                Function(repair(call.name), repair("".join(call.arguments))),
            )
            for index, call in sorted(self._calls.items())
        )
        reasoning = self._reasoning.whole() if self._saw_reasoning else None
        return Message("assistant", self._content.whole(), reasoning, calls)
