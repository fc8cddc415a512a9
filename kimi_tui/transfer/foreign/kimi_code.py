"""A Kimi Code session: `wire.jsonl` is a log of changes to the context, replayed here as a tree."""

from pathlib import PurePath

from kimi_tui.core.messages import Message, Node
from kimi_tui.transfer.foreign.bundle import Bundle
from kimi_tui.transfer.foreign.history import File, History, tool_call
from kimi_tui.transfer.foreign.kimi_parts import add_parts, log_records, read_message
from kimi_tui.transfer.foreign.values import Table, moment, table, text


def read_kimi_code(path: PurePath, bundle: Bundle) -> History:
    history = History("Kimi Code")
    replay = _Replay(history, bundle)
    for record in log_records(history, bundle, path):
        replay.apply(record)
    history.head = replay.tip
    # In place, the file is SESSION/agents/main/wire.jsonl.
    session = path.parents[2] if path.match("agents/main/*") else path.parent
    state = bundle.read_table(session / "state.json") if path.name == "wire.jsonl" else {}
    history.title = text(state.get("title"))
    history.folder = history.folder or text(state.get("workDir") or state.get("cwd"))
    # A fork starts with a copy of its source's log, and only its folder tells them apart.
    fork = session.name if state.get("forkedFrom") else ""
    first = next(iter(history.nodes.values()), None)
    history.key = f"{history.created} {fork} {first.message.content if first else ''}"
    return history


class _Replay:
    """`_context` has our last node as of each message in their context, counting injected ones."""

    def __init__(self, history: History, bundle: Bundle) -> None:
        self._history = history
        self._bundle = bundle
        self._context: list[str | None] = []
        self._reply: Node | None = None

    @property
    def tip(self) -> str | None:
        return self._context[-1] if self._context else None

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
            case "context.undo":
                self._undo(record.get("count"))
            case "context.clear":
                self._context.clear()

    def _add(self, record: Table, message: Message, *files: File) -> Node:
        time = moment(record.get("time"))
        key = f"{self.tip} {message.role} {time} {message.content}"
        node = self._history.add(self.tip, key, time, message, *files)
        self._context.append(node.id)
        return node

    def _append(self, record: Table, wire: Table) -> None:
        injected = table(wire.get("origin")).get("kind") == "injection"
        if not injected and (read := read_message(self._history, wire, self._bundle)):
            self._add(record, read[0], *read[1])
            self._reply = None
        else:
            self._context.append(self.tip)

    def _loop_event(self, record: Table, event: Table) -> None:
        match event.get("type"):
            case "step.begin":
                self._reply = None
            case "content.part":
                add_parts(
                    self._history, self._open_reply(record), [event.get("part")], self._bundle
                )
            case "tool.call":
                call_id, name = text(event.get("toolCallId")), text(event.get("name"))
                self._open_reply(record).tool_calls += (
                    tool_call(call_id, name, event.get("args")),
                )
            case "tool.result":
                result = table(event.get("result"))
                message = Message("tool", "", tool_call_id=text(event.get("toolCallId")))
                add_parts(self._history, message, result.get("output"), self._bundle)
                self._add(record, message).tool_failed = result.get("isError") is True

    def _open_reply(self, record: Table) -> Message:
        """A step that failed before it said anything leaves no reply."""
        self._reply = self._reply or self._add(record, Message("assistant", ""))
        return self._reply.message

    def _compact(self, record: Table) -> None:
        summary, count = text(record.get("summary")), record.get("compactedCount")
        # Older versions summarised only the first messages, and kept the rest as they were.
        is_partial = "keptUserMessageCount" not in record and isinstance(count, int) and count > 0
        kept = self._context[count:] if is_partial else []
        covered = self._context[: len(self._context) - len(kept)]
        if summary and covered and (last := covered[-1]):
            time = moment(record.get("time"))
            self._history.add(last, f"{last} summary", time, Message("summary", summary))
            self._context = [last, *kept]

    def _undo(self, prompts: object) -> None:
        """What was undone stays, as a branch beside what came in its place."""
        tip, left = self.tip, prompts if isinstance(prompts, int) else 0
        while tip is not None and left > 0:
            node = self._history.nodes[tip]
            if node.role == "user":
                left -= 1
            tip = node.parent
        while self._context and self.tip != tip:
            self._context.pop()
        self._context = self._context or [tip]
        self._reply = None
