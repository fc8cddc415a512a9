"""The parts of a message that arrive in pieces: its text, its reasoning and its tool calls."""

import json
from typing import Any

from msgspec import Struct, field

from kimi_tui.core.messages import Function, ToolCall
from kimi_tui.core.text import parse_json, repair

_OPEN, _CLOSE = "<think>", "</think>"
_DETAIL_TEXTS = ("text", "summary")
_CALL_FIELDS = ("index", "id", "type", "function")


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def storable(fields: dict[str, Any]) -> dict[str, Any]:
    """A server's opaque fields, or none if they are not JSON that can be stored and sent back."""
    try:
        return dict(parse_json(json.dumps(fields)))
    except (ValueError, RecursionError):
        return {}


class Text:
    """Text that arrives in pieces. Half a surrogate pair is held until the other half comes."""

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


class ThinkBlock:
    """Separates a leading `<think>` block from the content, even if its tags arrive in pieces."""

    def __init__(self) -> None:
        self.found = False
        self.passed = False  # all that follows is content
        self._closed = False
        self._held = ""

    def split(self, piece: str) -> tuple[str, str]:
        """Split a piece into (content, reasoning). What may be the start of a tag is held back."""
        text, self._held = self._held + piece, ""
        if not self.found:
            start = text.lstrip()
            if start.startswith(_OPEN):
                self.found, text = True, start.removeprefix(_OPEN)
            elif _OPEN.startswith(start):
                self._held = text
                return "", ""
            else:
                self.passed = True
                return text, ""
        reasoning = ""
        if not self._closed:
            reasoning, tag, text = text.partition(_CLOSE)
            self._closed = bool(tag)
            last_tag = reasoning.rfind("<")
            if not tag and last_tag >= 0 and _CLOSE.startswith(reasoning[last_tag:]):
                reasoning, self._held = reasoning[:last_tag], reasoning[last_tag:]
        content = text.lstrip("\r\n")  # the blank line after the block is no part of the answer
        self.passed = bool(content)
        return content, reasoning

    def rest(self) -> tuple[str, str]:
        """The (content, reasoning) that is still held back when the reply ends."""
        held, self._held = self._held, ""
        return ("", held) if self.found else (held, "")


class _Detail:
    """One block of `reasoning_details`."""

    def __init__(self) -> None:
        self._fields: dict[str, Any] = {}
        self._texts: dict[str, list[str]] = {}

    def goes_on_in(self, fragment: dict[str, Any]) -> bool:
        """Whether the fragment continues this block.

        Some models give every block the index 0, so the index alone does not tell.
        """
        fields = self._fields
        for name in ("type", "id", "signature", "data"):
            if fields.get(name) and fragment.get(name) and fields[name] != fragment[name]:
                return False
        is_signed = fields.get("signature") and any(map(any, self._texts.values()))
        return not (is_signed and fragment.get("text") and not fragment.get("signature"))

    def add(self, fragment: dict[str, Any]) -> None:
        for name, value in fragment.items():
            if name in _DETAIL_TEXTS and isinstance(value, str):
                self._texts.setdefault(name, []).append(value)
            if not self._fields.get(name):
                self._fields[name] = value

    def whole(self) -> dict[str, Any]:
        return self._fields | {name: "".join(pieces) for name, pieces in self._texts.items()}


class ReasoningDetails:
    """Joins the streamed fragments of `reasoning_details` into whole blocks.

    OpenRouter streams a block a token at a time, but its signature is valid only for the whole
    block.
    """

    def __init__(self) -> None:
        self._blocks: list[_Detail] = []
        self._latest_at: dict[int | None, _Detail] = {}

    def add(self, fragments: list[Any]) -> None:
        for fragment in fragments:
            if isinstance(fragment, dict):
                index = fragment.get("index")
                index = index if isinstance(index, int) else None
                block = self._latest_at.get(index)
                if block is None or not block.goes_on_in(fragment):
                    block = self._latest_at[index] = _Detail()
                    self._blocks.append(block)
                block.add(fragment)

    def whole(self) -> list[dict[str, Any]]:
        return [block.whole() for block in self._blocks]


class _Call(Struct):
    index: int
    id: str = ""
    type: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    opaque: dict[str, Any] = field(default_factory=dict)


class Calls:
    """Joins streamed fragments into tool calls.

    Fragments are matched by index and by id, because some servers give every call the same index,
    or none.
    """

    def __init__(self) -> None:
        self._calls: list[_Call] = []
        self._latest_at: dict[int, _Call] = {}

    def __bool__(self) -> bool:
        return bool(self._calls)

    def add(self, index: object, fragment: dict[str, Any]) -> None:
        function = fragment.get("function")
        function = function if isinstance(function, dict) else {}
        call_id, name = string(fragment.get("id")), string(function.get("name"))
        arguments = function.get("arguments")
        text = json.dumps(arguments) if isinstance(arguments, dict) else string(arguments)
        if not isinstance(index, int):
            index = self._calls[-1].index if self._calls else 0
        call = self._call_for(index, call_id, only_arguments=bool(text and not name))
        call.id = call.id or call_id
        call.type = call.type or string(fragment.get("type"))
        call.name = call.name or name
        call.arguments.append(text)
        call.opaque |= {k: v for k, v in fragment.items() if k not in _CALL_FIELDS and v}

    def _call_for(self, index: int, call_id: str, *, only_arguments: bool) -> _Call:
        call = self._latest_at.get(index)
        if call and call.id and call_id and call.id != call_id:
            earlier = next((c for c in self._calls if (c.index, c.id) == (index, call_id)), None)
            # A new id starts a call, unless the server just makes one up for every fragment.
            call = earlier or (call if only_arguments else None)
        if call is None:
            call = _Call(index)
            self._calls.append(call)
        self._latest_at[index] = call
        return call

    def _in_order(self) -> list[_Call]:
        return sorted(self._calls, key=lambda call: call.index)

    def whole(self) -> tuple[ToolCall, ...]:
        return tuple(
            ToolCall(
                repair(call.id) or f"call_{position}",
                repair(call.type) or "function",
                Function(repair(call.name), repair("".join(call.arguments))),
            )
            for position, call in enumerate(self._in_order())
        )

    def opaque(self) -> tuple[dict[str, Any], ...]:
        """Each call's other fields, or nothing if no call has any."""
        tables = tuple(storable(call.opaque) for call in self._in_order())
        return tables if any(tables) else ()
