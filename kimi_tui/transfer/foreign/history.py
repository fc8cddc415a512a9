"""One chat of another program, as its reader builds it."""

import base64
import contextlib
import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from kimi_tui.core.messages import Function, Message, Node, ToolCall
from kimi_tui.transfer.foreign.values import as_json


class File(NamedTuple):
    """An attached file, read only if its message is new. `read` gives b"" if it is missing."""

    name: str
    read: Callable[[], bytes] = bytes
    is_text: bool = False


class History:
    """A chat read from another program.

    Its ids are derived from that program's ids, so importing it again gives the same ones.
    """

    def __init__(self, program: str) -> None:
        self.program = program
        self.key = ""
        self.title = ""
        self.created = 0.0
        self.folder = ""
        self.system = ""
        self.head: str | None = None
        self.nodes: dict[str, Node] = {}
        self.files: dict[str, Sequence[File]] = {}
        self.undone: list[str] = []  # messages after the head, which must not be sent
        self.lost: list[str] = []

    @property
    def session_id(self) -> str:
        return _digest(self.program, self.key)[:12]

    def add(
        self, parent: str | None, key: str, time: float, message: Message, *files: File
    ) -> Node:
        """Add a message under `parent`. If it has no time, it takes its parent's."""
        node_id = _digest(self.program, key)[:16]
        while node_id in self.nodes:
            node_id = _digest(node_id)[:16]
        time = time or (self.nodes[parent].time if parent else self.created)
        self.nodes[node_id] = Node(node_id, parent, time, message)
        self.files[node_id] = files
        return self.nodes[node_id]

    def opening(self) -> str:
        """A digest of the system prompt, first prompt and first reply, for a chat with no id."""
        first = {node.role: node.message.content for node in reversed(self.nodes.values())}
        return _digest(self.system, first.get("user", ""), first.get("assistant", ""))


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()


def tool_call(call_id: str, name: str, arguments: Any) -> ToolCall:
    """A tool call as the service accepts it: a plain name, and an object as its arguments."""
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", name)
    name = (name if name[:1].isalpha() else f"tool_{name}")[:128]
    if not isinstance(arguments, str):
        arguments = "{}" if arguments is None else as_json(arguments)
    call = ToolCall(call_id, "function", Function(name, arguments))
    if call.parsed_arguments() is None:  # such as the code given to an interpreter
        return ToolCall(call_id, "function", Function(name, as_json({"input": arguments})))
    return call


def result_of(call: ToolCall, content: str) -> Message:
    return Message("tool", content, tool_call_id=call.id, name=call.function.name)


def inline_data(url: str) -> bytes:
    with contextlib.suppress(ValueError):
        return base64.b64decode(url.partition(",")[2])
    return b""


def parents_first(parents: dict[str, str | None]) -> Iterator[tuple[str, str | None]]:
    """Yield each key with its parent, parents first. A key whose parent is missing is a root."""
    children: dict[str | None, list[str]] = defaultdict(list)
    for key, parent in parents.items():
        children[parent if parent in parents else None].append(key)
    seen: set[str] = set()
    for root in (*children[None], *parents):  # keys that the true roots do not reach are in a cycle
        pending: list[tuple[str, str | None]] = [(root, None)]
        while pending:
            key, parent = pending.pop()
            if key not in seen:
                seen.add(key)
                yield key, parent
                pending += ((child, key) for child in reversed(children[key]))
