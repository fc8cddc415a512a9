"""Joining a reply's chunks, or reading its one JSON body, into a message."""

import json
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct, field

from kimi_tui.api import faults
from kimi_tui.core.messages import Function, Message, ToolCall
from kimi_tui.core.text import one_line, repair
from kimi_tui.core.usage import Usage


class _Text:
    """Text that arrives in pieces. Half an emoji waits for its other half."""

    def __init__(self) -> None:
        self.new: list[str] = []
        self._taken: list[str] = []

    def take(self) -> str:
        text = "".join(self.new)
        self.new = [text[-1]] if "\ud800" <= text[-1:] <= "\udbff" else []
        self._taken.append(repair(text[:-1] if self.new else text))
        return self._taken[-1]

    def whole(self) -> str:
        return "".join(self._taken) + repair("".join(self.new))


class _Call(Struct):
    id: str = ""
    type: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)


def _string(value: object) -> str:
    return value if isinstance(value, str) else ""


def _parse(data: str) -> Any:
    # msgspec is several times as fast, but refuses half an emoji, which a stream may hold.
    for decode in (msgspec.json.decode, json.loads):
        try:
            return decode(data)
        except (ValueError, RecursionError):
            continue
    return None


class Assembler:
    """Takes any JSON without failing, except for an error that the server reports.

    At each `flush`, `on_text` gets the content and the reasoning that are new. Both are empty
    if only a tool call grew.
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
        self._saw_reasoning = self._calls_grew = False
        self._calls: dict[int, _Call] = {}

    def feed(self, data: str) -> None:
        chunk = _parse(data)
        if not isinstance(chunk, dict):
            self.unreadable += 1
            return
        if chunk.get("error"):
            raise faults.from_document(200, chunk)
        choices = chunk.get("choices")
        if choices and isinstance(choices, list) and isinstance(choices[0], dict):
            self._choice(choices[0])
        if "usage" in chunk:
            self._usage(chunk["usage"])

    def _usage(self, usage: object) -> None:
        if usage and isinstance(usage, dict):
            self.usage = Usage.from_wire(usage)

    def flush(self) -> None:
        content, reasoning = self._content.take(), self._reasoning.take()
        if content or reasoning or self._calls_grew:
            self._calls_grew = False
            self._on_text(content, reasoning)

    def _choice(self, choice: dict[str, Any]) -> None:
        if isinstance(delta := choice.get("delta"), dict):
            self._delta(delta, whole=False)
        elif isinstance(message := choice.get("message"), dict):
            self._delta(message, whole=True)
        if reason := choice.get("finish_reason"):
            self.finish_reason = one_line(repair(str(reason)), 60)
        if "usage" in choice:
            self._usage(choice["usage"])

    def _delta(self, delta: dict[str, Any], *, whole: bool) -> None:
        content, thought = delta.get("content"), delta.get("reasoning_content")
        if not thought and "reasoning" in delta:
            thought = delta["reasoning"]
        if isinstance(thought, str):
            self._saw_reasoning = True
            if thought:
                self.has_output = True
                self._reasoning.new.append(thought)
        if content and isinstance(content, str):
            self.has_output = True
            self._content.new.append(content)
        calls = delta.get("tool_calls")
        if isinstance(calls, list):
            for position, fragment in enumerate(calls):
                if isinstance(fragment, dict):
                    self._fragment(position if whole else fragment.get("index"), fragment)

    def _fragment(self, index: object, fragment: dict[str, Any]) -> None:
        self.has_output = self._calls_grew = True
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
