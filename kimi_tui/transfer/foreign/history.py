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
    """It is read only if its message is new. No bytes mean that the export does not have it."""

    name: str
    read: Callable[[], bytes] = bytes
    is_text: bool = False


class History:
    """Ids are made from the other program's own, so a second import comes to the same ones."""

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
        """Without a time of its own, a message has its parent's."""
        node_id = _digest(self.program, key)[:16]
        while node_id in self.nodes:
            node_id = _digest(node_id)[:16]
        time = time or (self.nodes[parent].time if parent else self.created)
        self.nodes[node_id] = Node(node_id, parent, time, message)
        self.files[node_id] = files
        return self.nodes[node_id]

    def opening(self) -> str:
        """What tells a chat from others when it has no id: its first prompt and reply."""
        first = {node.role: node.message.content for node in reversed(self.nodes.values())}
        return _digest(self.system, first.get("user", ""), first.get("assistant", ""))


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()


def tool_call(call_id: str, name: str, arguments: Any) -> ToolCall:
    """A call as the service takes them: a plain name, and an object as its arguments."""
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
    """Each key with its parent, after that parent. One whose parent is missing starts a branch."""
    children: dict[str | None, list[str]] = defaultdict(list)
    for key, parent in parents.items():
        children[parent if parent in parents else None].append(key)
    seen: set[str] = set()
    for root in (*children[None], *parents):  # whatever the true roots do not reach is in a circle
        pending: list[tuple[str, str | None]] = [(root, None)]
        while pending:
            key, parent = pending.pop()
            if key not in seen:
                seen.add(key)
                yield key, parent
                pending += ((child, key) for child in reversed(children[key]))
