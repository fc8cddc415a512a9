"""A Kimi CLI session. `context.jsonl` has the messages, and files beside it the title and times."""

import contextlib
import hashlib
import json
from collections import defaultdict
from pathlib import PurePath

from kimi_tui.core.messages import Message
from kimi_tui.transfer.foreign.bundle import Bundle
from kimi_tui.transfer.foreign.history import History
from kimi_tui.transfer.foreign.kimi_parts import add_parts, log_records, read_message
from kimi_tui.transfer.foreign.values import moment, table, tables, text


def read_kimi_cli(path: PurePath, bundle: Bundle) -> History:
    history = History("Kimi CLI")
    # Under another name it was copied out, and what lies beside it is not its own.
    in_place = path.name == "context.jsonl"
    state = bundle.read_table(path.with_name("state.json")) if in_place else {}
    times = _prompt_times(path.with_name("wire.jsonl"), bundle) if in_place else {}
    history.title = text(state.get("custom_title"))
    history.folder = _work_folder(path.parent.parent, bundle) if in_place else ""
    history.created = min(map(min, times.values()), default=0) or moment(bundle.modified(path))
    for wire in log_records(history, bundle, path):
        if wire.get("role") in ("_system_prompt", "system"):
            history.system = history.system or text(wire.get("content"))
        elif read := read_message(history, wire, bundle):
            message, files = read
            asked = times.get(message.content) if message.role == "user" else None
            # Its messages have no ids: each is known by its text and by all that came before.
            key = f"{history.head} {message.role} {message.content}"
            key += "".join(call.id + call.function.arguments for call in message.tool_calls)
            time = asked.pop(0) if asked else 0
            history.head = history.add(history.head, key, time, message, *files).id
    history.key = f"{path.parent.name if state else ''} {history.opening()}"
    return history


def _prompt_times(path: PurePath, bundle: Bundle) -> dict[str, list[float]]:
    """When each prompt was sent, by its text."""
    times: dict[str, list[float]] = defaultdict(list)
    for line in bundle.read(path).split(b"\n"):
        if b'"TurnBegin"' in line:
            with contextlib.suppress(ValueError, RecursionError):
                record = table(json.loads(line))
                typed = table(table(record.get("message")).get("payload")).get("user_input")
                prompt = Message("user", "")
                add_parts(History(""), prompt, typed, bundle)
                times[prompt.content].append(moment(record.get("timestamp")))
    return times


def _work_folder(group: PurePath, bundle: Bundle) -> str:
    """Sessions are grouped under the MD5 of their folder, and `kimi.json` lists the folders."""
    if group.parent.name != "sessions":
        return ""
    for entry in tables(bundle.read_table(group.parent.parent / "kimi.json").get("work_dirs")):
        folder = text(entry.get("path"))
        if hashlib.md5(folder.encode(), usedforsecurity=False).hexdigest() == group.name:
            return folder
    return ""
