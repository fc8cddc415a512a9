"""A Kimi Code session: `wire.jsonl` is a log of changes to the context, replayed here as a tree."""

from pathlib import PurePath
from typing import NamedTuple

from kimi_tui.core.messages import Message, Node
from kimi_tui.transfer.foreign.bundle import Bundle
from kimi_tui.transfer.foreign.history import File, History, tool_call
from kimi_tui.transfer.foreign.kimi_parts import (
    ReadMedia,
    add_parts,
    check_size,
    log_records,
    read_message,
)
from kimi_tui.transfer.foreign.values import Table, moment, table, text


def read_kimi_code(path: PurePath, bundle: Bundle) -> History:
    check_size(bundle.sizes[path])
    history = History("Kimi Code")
    # In its original location, the file is SESSION/agents/main/wire.jsonl.
    session = path.parents[2] if path.match("agents/main/*") else path.parent
    # A file with another name was copied out of its session, so the files beside it are unrelated.
    in_place = path.name == "wire.jsonl"
    folders = (session / "media", path.parent / "blobs") if in_place else ()
    media = {file.stem: file for folder in folders for file in bundle.files_in(folder)}
    replay = _Replay(history, lambda name: bundle.read(media[name]) if name in media else b"")
    for record in log_records(history, bundle, path):
        replay.apply(record)
    history.head = replay.tip
    history.undone = _after_head(history) if replay.has_undone else []
    state = bundle.read_table(session / "state.json") if in_place else {}
    history.title = text(state.get("title"))
    history.folder = history.folder or text(state.get("workDir") or state.get("cwd"))
    # A fork starts with a copy of its source's log, and only its folder tells them apart.
    fork = session.name if state.get("forkedFrom") else ""
    first = next(iter(history.nodes.values()), None)
    history.key = f"{history.created} {fork} {first.message.content if first else ''}"
    return history


def _after_head(history: History) -> list[str]:
    """The ids of the messages after the head, which were undone.

    They must be marked, because no newer branch replaces them when the log ends with an undo.
    """
    below: dict[str | None, None] = {history.head: None}
    for node in history.nodes.values():
        if node.parent in below and node.role != "summary":
            below[node.id] = None
    return [key for key in list(below)[1:] if key]


class _Held(NamedTuple):
    """A message in Kimi Code's context, injected or not, and our last node at that point."""

    node: str | None
    is_prompt: bool = False


def _is_prompt(wire: Table) -> bool:
    """Whether the user typed this message for the model. An undo counts only such messages."""
    origin = table(wire.get("origin"))
    by_user = origin.get("kind") in (None, "user") or origin.get("trigger") == "user-slash"
    return wire.get("role") == "user" and by_user


class _Replay:
    def __init__(self, history: History, media: ReadMedia) -> None:
        self._history = history
        self._media = media
        self._context: list[_Held] = []
        self._summarised = 0  # 1 if the context starts with a summary, which no undo removes
        self._length_after_line = [0]
        self._switched = False  # the next undo record only repeats a switch of branch
        self._reply: Node | None = None
        self.has_undone = False  # since the last /clear

    @property
    def tip(self) -> str | None:
        return self._context[-1].node if self._context else None

    def apply(self, record: Table) -> None:
        history = self._history
        match record.get("type"):
            case "metadata":
                history.created = moment(record.get("created_at"))
            case "config.update" | "profile.bind":
                history.system = text(record.get("systemPrompt")) or history.system
                history.folder = text(record.get("cwd")) or history.folder
            case "context.append_message":
                self._append(record, table(record.get("message")))
            case "context.append_loop_event":
                self._loop_event(record, table(record.get("event")))
            case "context.apply_compaction":
                self._compact(record)
            case "agent.switched" if record.get("reason", "undo") == "undo":
                self._switch(table(record.get("base")).get("line"))
            case "context.undo" if self._switched:
                self._switched = False
            case "context.undo":
                self._undo(record.get("count"))
            case "context.clear":
                self._context, self._summarised, self.has_undone = [], 0, False
        self._length_after_line.append(len(self._context))

    def _add(self, record: Table, message: Message, *files: File) -> Node:
        time = moment(record.get("time"))
        key = f"{self.tip} {message.role} {time} {message.content}"
        node = self._history.add(self.tip, key, time, message, *files)
        self._context.append(_Held(node.id))
        return node

    def _append(self, record: Table, wire: Table) -> None:
        injected = table(wire.get("origin")).get("kind") == "injection"
        if not injected and (read := read_message(self._history, wire, self._media)):
            self._add(record, read[0], *read[1])
            self._reply = None
        else:
            self._context.append(_Held(self.tip))
        self._context[-1] = _Held(self.tip, _is_prompt(wire))
        self._switched = False

    def _loop_event(self, record: Table, event: Table) -> None:
        match event.get("type"):
            case "step.begin":
                self._reply = None
            case "content.part":
                add_parts(self._history, self._open_reply(record), [event.get("part")])
            case "tool.call":
                call_id, name = text(event.get("toolCallId")), text(event.get("name"))
                self._open_reply(record).tool_calls += (
                    tool_call(call_id, name, event.get("args")),
                )
            case "tool.result":
                result = table(event.get("result"))
                message = Message("tool", "", tool_call_id=text(event.get("toolCallId")))
                add_parts(self._history, message, result.get("output"))
                self._add(record, message).tool_failed = result.get("isError") is True

    def _open_reply(self, record: Table) -> Message:
        """The current step's reply, created on first use so that a silent step leaves none."""
        self._reply = self._reply or self._add(record, Message("assistant", ""))
        return self._reply.message

    def _compact(self, record: Table) -> None:
        summary, count = text(record.get("summary")), record.get("compactedCount")
        # Older versions summarised only the first messages, and kept the rest as they were.
        is_partial = "keptUserMessageCount" not in record and isinstance(count, int) and count > 0
        kept = self._context[count:] if is_partial else []
        covered = self._context[: len(self._context) - len(kept)]
        if summary and covered and (last := covered[-1].node):
            time = moment(record.get("time"))
            self._history.add(last, f"{last} summary", time, Message("summary", summary))
            self._context, self._summarised = [_Held(last), *kept], 1

    def _switch(self, line: object) -> None:
        """Apply an undo from a newer version, which names the last log line that still applies."""
        if isinstance(line, int) and 0 <= line < len(self._length_after_line):
            self._cut(self._length_after_line[line])
            self._switched = True

    def _undo(self, prompts: object) -> None:
        length, left = len(self._context), prompts if isinstance(prompts, int) else 0
        while length and left > 0:
            length -= 1
            left -= self._context[length].is_prompt
        self._cut(length)

    def _cut(self, length: int) -> None:
        """Shorten the context. The undone messages stay in the tree, as a separate branch."""
        del self._context[max(length, self._summarised) :]
        self._reply, self.has_undone = None, True
