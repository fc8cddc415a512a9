"""What the logs of Kimi CLI and Kimi Code share: a record a line, and messages made of parts."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePath
from typing import Any

from kimi_tui.core.errors import UsageError
from kimi_tui.core.language import phrase
from kimi_tui.core.messages import Message
from kimi_tui.transfer.foreign.bundle import MAX_CHAT_BYTES, Bundle
from kimi_tui.transfer.foreign.history import File, History, inline_data, tool_call
from kimi_tui.transfer.foreign.values import Table, paragraphs, table, tables, text
from kimi_tui.transfer.losses import lost_part

ReadMedia = Callable[[str], bytes]  # a stored image by its id, or no bytes

# Text that the program itself inserted into the user's messages starts with one of these.
_INJECTED = ("<system-reminder>", "<system>CHECKPOINT")


def check_size(size: int) -> None:
    if size > MAX_CHAT_BYTES:
        raise UsageError(
            phrase(
                "it is past the limit of {megabytes} MB for one chat",
                megabytes=MAX_CHAT_BYTES >> 20,
            )
        )


def log_records(history: History, bundle: Bundle, path: PurePath) -> Iterator[Table]:
    """Yield the log's records. A damaged line yields {}, so later lines keep their numbers."""
    with bundle.open_text(path) as lines:
        for line in filter(str.strip, lines):
            try:
                yield table(json.loads(line))
            except (ValueError, RecursionError):
                history.lost.append(phrase("damaged lines"))
                yield {}


def read_message(
    history: History, wire: Table, media: ReadMedia = lambda _: b""
) -> tuple[Message, list[File]] | None:
    """A logged message and its images, or None if it is not part of the conversation."""
    role = wire.get("role")
    if role not in ("user", "assistant", "tool"):
        return None
    message = Message(role, "")
    files = add_parts(history, message, wire.get("content"), media)
    if role == "tool":
        message.tool_call_id = text(wire.get("tool_call_id") or wire.get("toolCallId"))
    elif role == "assistant":
        for call in tables(wire.get("tool_calls") or wire.get("toolCalls")):
            function = table(call.get("function")) or call
            arguments = function.get("arguments")
            arguments = text(arguments) if isinstance(arguments, str) else arguments
            name = text(function.get("name"))
            message.tool_calls += (tool_call(text(call.get("id")), name, arguments),)
    elif not (message.content or files):
        return None
    return message, files


def add_parts(
    history: History, message: Message, content: Any, media: ReadMedia = lambda _: b""
) -> list[File]:
    """Add the content's text and reasoning to the message, and return its images."""
    files: list[File] = []
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else tables(content)
    for part in parts:
        kind = text(part.get("type"))
        if kind == "text":
            words = text(part.get("text"))
            if message.role == "assistant":  # its parts are pieces of one stream
                message.content += words
            elif message.role == "tool" or not words.lstrip().startswith(_INJECTED):
                message.content = paragraphs(message.content, words)
        elif kind == "think" and message.role == "assistant":
            message.reasoning_content = (message.reasoning_content or "") + text(part.get("think"))
        elif kind in ("image", "image_url") and message.role == "user":
            holder = table(part.get("image_url") or part.get("imageUrl")) or part
            read = partial(_image_bytes, text(holder.get("url")), media)
            files.append(File(f"image-{len(files) + 1}", read))
        else:
            history.lost.append(lost_part(str(kind)))
    return files


def _image_bytes(url: str, media: ReadMedia) -> bytes:
    if url.startswith("blobref:"):  # blobref:TYPE;HASH
        return media(url.rpartition(";")[2])
    if url.startswith("kimi-file://"):  # kimi-file://ID, which a query may follow
        return media(url.removeprefix("kimi-file://").partition("?")[0])
    return inline_data(url) if url.startswith("data:") else b""
