"""The current branch as titled sections, which the Markdown and HTML exports both print."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from kimi_tui.chat.chat import Chat
from kimi_tui.chat.endings import shortfall
from kimi_tui.chat.history import SUMMARISED, data_url, unsent
from kimi_tui.core.messages import Node
from kimi_tui.core.text import one_line, safe

_IMAGE_TYPES = {f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp", "bmp", "heic")}


class Part(NamedTuple):
    """With a label, the part is folded under it. An image's text is its data URL."""

    kind: Literal["speaker", "markdown", "typed", "verbatim", "image", "note"]
    text: str
    label: str = ""


def outline(chat: Chat) -> Iterator[Part]:
    return (Part(kind, safe(text), one_line(label)) for kind, text, label in _parts(chat))


def _parts(chat: Chat) -> Iterator[Part]:
    path = chat.tree.branch()
    summary = chat.tree.summary_for(path)
    left_out = unsent(path, summary)
    if chat.settings.system:
        yield Part("verbatim", chat.settings.system, "System prompt")
    previous = ""
    for node in path:
        message = node.message
        if node.role == "tool":
            yield Part("verbatim", message.content, f"Result of {message.name or 'the call'}")
        elif node.role == "assistant":
            if previous not in ("assistant", "tool"):
                prefix = node.reply.prefix if node.reply else None
                names = ("Kimi", prefix.model, prefix.effort) if prefix else ("Assistant",)
                yield Part("speaker", one_line(" · ".join(filter(None, names))))
            yield from _reply(node)
        else:
            yield Part("speaker", "You" if node.role == "user" else "System")
            yield Part("typed", message.content)
            yield from _attachments(chat, node)
        if left_out.get(node.id, SUMMARISED) != SUMMARISED:
            yield Part("note", f"Not sent to the model: {left_out[node.id]}.")
        if summary and summary.parent == node.id:
            yield Part("markdown", summary.message.content, "Summary sent in place of the above")
        previous = node.role


def _reply(node: Node) -> Iterator[Part]:
    message = node.message
    if message.reasoning_content:
        yield Part("markdown", message.reasoning_content, "Reasoning")
    yield Part("verbatim" if node.reply and node.reply.structured else "markdown", message.content)
    for call in message.tool_calls:
        yield Part("verbatim", call.function.arguments, f"Call to {call.function.name}")
    if note := shortfall(node):
        yield Part("note", note)


def _attachments(chat: Chat, node: Node) -> Iterator[Part]:
    for attachment in node.attachments:
        data = chat.workspace.library.blobs.get(attachment.sha256)
        if data is None:
            yield Part("note", f"The attachment {attachment.name} is missing.")
        elif attachment.kind != "image":
            yield Part("verbatim", data.decode(errors="replace"), attachment.name)
        elif attachment.media_type in _IMAGE_TYPES:
            yield Part("image", data_url(attachment, data), attachment.name)
