"""A Kimi CLI session. `context.jsonl` has the messages, and files beside it the title and times."""

import contextlib
import hashlib
import json
import re
from collections import defaultdict
from pathlib import PurePath
from typing import NamedTuple

from kimi_tui.core.language import phrase
from kimi_tui.core.messages import Message
from kimi_tui.transfer.foreign.bundle import Bundle
from kimi_tui.transfer.foreign.history import History
from kimi_tui.transfer.foreign.kimi_parts import add_parts, check_size, log_records, read_message
from kimi_tui.transfer.foreign.values import Table, moment, table, tables, text

_EARLIER_FILE = re.compile(r"context_(\d+)\.jsonl")
_SUMMARY_LEAD = re.compile(r"<system>Previous context has been compacted\.[^<]*</system>\s*")
_KEPT_BY_COMPACTION = 2  # prompts and replies, with the tool results that follow them


def read_kimi_cli(path: PurePath, bundle: Bundle) -> History:
    history = History("Kimi CLI")
    # A file with another name was copied out of its session, so the files beside it are unrelated.
    in_place = path.name == "context.jsonl"
    state = bundle.read_table(path.with_name("state.json")) if in_place else {}
    times = _prompt_times(path.with_name("wire.jsonl"), bundle) if in_place else {}
    history.title = text(state.get("custom_title"))
    history.folder = _work_folder(path.parent.parent, bundle) if in_place else ""
    history.created = min(map(min, times.values()), default=0) or moment(bundle.modified(path))
    files = (_earlier_files(path, bundle) if in_place else {}) | {path: bundle.sizes[path]}
    replay = _Replay(history, times)
    for file, size in files.items():
        check_size(size)
        replay.add_context(list(log_records(history, bundle, file)))
    history.key = f"{path.parent.name if state else ''} {history.opening()}"
    return history


def _earlier_files(path: PurePath, bundle: Bundle) -> dict[PurePath, int]:
    """The session's earlier context files and their sizes, oldest first.

    A compaction, a /clear or a rewind moves the context to the next numbered file.
    """
    numbered = sorted(
        (int(match[1]), file, size)
        for file, size in bundle.files_in(path.parent).items()
        if (match := _EARLIER_FILE.fullmatch(file.name))
    )
    return {file: size for _, file, size in numbered}


class _Held(NamedTuple):
    """A message in Kimi CLI's context, and the last node that we had added at that point."""

    wire: Table
    node: str | None


class _Replay:
    """Joins a session's contexts into one tree, with each message once."""

    def __init__(self, history: History, times: dict[str, list[float]]) -> None:
        self._history = history
        self._times = times
        self._context: list[_Held] = []

    def add_context(self, records: list[Table]) -> None:
        history = self._history
        for wire in records:
            if wire.get("role") in ("_system_prompt", "system"):
                history.system = history.system or text(wire.get("content"))
        wires = [wire for wire in records if wire.get("role") in ("user", "assistant", "tool")]
        if not wires:
            return
        self._context = self._shared_start(wires) or self._after_compaction(wires)
        history.head = self._context[-1].node if self._context else None
        for wire in wires[len(self._context) :]:
            self._add(wire)
            self._context.append(_Held(wire, history.head))

    def _shared_start(self, wires: list[Table]) -> list[_Held]:
        """The leading messages shared with the previous context, which a rewind copies."""
        shared = []
        for held, wire in zip(self._context, wires, strict=False):
            if held.wire != wire:
                break
            shared.append(held)
        return shared

    def _after_compaction(self, wires: list[Table]) -> list[_Held]:
        """If this context starts with a compaction, add its summary and return the known part.

        Such a context has the summary first, and then repeats the last messages before it.
        """
        first = Message("user", "")
        add_parts(History(""), first, wires[0].get("content"))
        lead = _SUMMARY_LEAD.match(first.content)
        if not lead:
            return []
        kept = self._repeated_end(wires[1:])
        covered = self._context[: len(self._context) - len(kept)]
        if not covered or not (last := covered[-1].node):
            self._history.lost.append(
                phrase(
                    "the messages before a compaction, as context_1.jsonl is not beside the chat"
                )
            )
            return []
        summary = Message("summary", first.content[lead.end() :])
        self._history.add(last, f"{last} summary", 0, summary)
        return [_Held(wires[0], last), *kept]

    def _repeated_end(self, wires: list[Table]) -> list[_Held]:
        starts = [at for at, held in enumerate(self._context) if held.wire["role"] != "tool"]
        for start in starts[-_KEPT_BY_COMPACTION:]:
            end = self._context[start:]
            if [held.wire for held in end] == wires[: len(end)]:
                return end
        return []

    def _add(self, wire: Table) -> None:
        history = self._history
        if read := read_message(history, wire):
            message, files = read
            asked = self._times.get(message.content) if message.role == "user" else None
            # Kimi CLI's messages have no ids, so the key is the text plus the preceding node.
            key = f"{history.head} {message.role} {message.content}"
            key += "".join(call.id + call.function.arguments for call in message.tool_calls)
            time = asked.pop(0) if asked else 0
            history.head = history.add(history.head, key, time, message, *files).id


def _prompt_times(path: PurePath, bundle: Bundle) -> dict[str, list[float]]:
    """When each prompt was sent, by its text."""
    times: dict[str, list[float]] = defaultdict(list)
    for line in bundle.read(path).split(b"\n"):
        if b'"TurnBegin"' in line:
            with contextlib.suppress(ValueError, RecursionError):
                record = table(json.loads(line))
                typed = table(table(record.get("message")).get("payload")).get("user_input")
                prompt = Message("user", "")
                add_parts(History(""), prompt, typed)
                times[prompt.content].append(moment(record.get("timestamp")))
    return times


def _work_folder(group: PurePath, bundle: Bundle) -> str:
    """The session's working folder, or "" if it is unknown.

    Sessions are grouped under the MD5 of that folder's path, and `kimi.json` lists the folders.
    """
    if group.parent.name != "sessions":
        return ""
    for entry in tables(bundle.read_table(group.parent.parent / "kimi.json").get("work_dirs")):
        folder = text(entry.get("path"))
        if hashlib.md5(folder.encode(), usedforsecurity=False).hexdigest() == group.name:
            return folder
    return ""
