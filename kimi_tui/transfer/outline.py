"""The current branch as titled sections, which the Markdown and HTML exports both print."""

from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple

from kimi_tui.chat.chat import Chat
from kimi_tui.chat.endings import shortfall
from kimi_tui.chat.history import SUMMARISED, data_url, unsent
from kimi_tui.core.errors import UsageError
from kimi_tui.core.formats import plural
from kimi_tui.core.messages import Node
from kimi_tui.core.text import one_line, safe

_IMAGE_TYPES = {f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp", "bmp", "heic")}


class Part(NamedTuple):
    """With a label, the part is folded under it. An image's text is its data URL."""

    kind: Literal["speaker", "markdown", "typed", "verbatim", "image", "note"]
    text: str
    label: str = ""


class Scope(NamedTuple):
    """What an export holds. With `answer`, that one answer stands in place of the branch."""

    reasoning: bool = True
    attachments: bool = True
    answer: Node | None = None


EVERYTHING = Scope()


def outline(chat: Chat, scope: Scope) -> Iterator[Part]:
    parts = _one_answer(chat, scope.answer, scope) if scope.answer else _parts(chat, scope)
    return (Part(kind, safe(text), one_line(label)) for kind, text, label in parts)


def _one_answer(chat: Chat, answer: Node, scope: Scope) -> Iterator[Part]:
    """A reply on any branch, with the rounds of tool calls that are part of it."""
    if answer.role not in ("assistant", "tool"):
        raise UsageError("That message is not an answer. Choose one of the model's.")
    branch = chat.tree.branch()
    path = branch if answer in branch else chat.tree.path(chat.tree.leaf_below(answer).id)
    runs = groupby(path, key=lambda node: node.role in ("assistant", "tool"))
    nodes = next(nodes for _, run in runs if answer in (nodes := list(run)))
    yield _speaker(nodes[0])
    for node in nodes:
        yield from _reply(node, scope)


def _speaker(node: Node) -> Part:
    prefix = node.reply.prefix if node.reply else None
    names = ("Kimi", prefix.model, prefix.effort) if prefix else ("Assistant",)
    return Part("speaker", one_line(" · ".join(filter(None, names))))


def _parts(chat: Chat, scope: Scope) -> Iterator[Part]:
    path = chat.tree.branch()
    summary = chat.tree.summary_for(path)
    left_out = unsent(path, summary)
    if chat.settings.system:
        yield Part("verbatim", chat.settings.system, "System prompt")
    previous = ""
    for node in path:
        message = node.message
        if node.role in ("assistant", "tool"):
            if node.role == "assistant" and previous not in ("assistant", "tool"):
                yield _speaker(node)
            yield from _reply(node, scope)
        else:
            yield Part("speaker", "You" if node.role == "user" else "System")
            yield Part("typed", message.content)
            if scope.attachments:
                yield from _attachments(chat, node)
            elif node.attachments:
                # Not even by name, which may be as private as the contents.
                yield Part("note", f"{plural(len(node.attachments), 'attachment')} left out.")
        if left_out.get(node.id, SUMMARISED) != SUMMARISED:
            yield Part("note", f"Not sent to the model: {left_out[node.id]}.")
        if summary and summary.parent == node.id:
            yield Part("markdown", summary.message.content, "Summary sent in place of the above")
        previous = node.role


def _reply(node: Node, scope: Scope) -> Iterator[Part]:
    message = node.message
    if node.role == "tool":
        yield Part("verbatim", message.content, f"Result of {message.name or 'the call'}")
        return
    if message.reasoning_content and scope.reasoning:
        yield Part("markdown", message.reasoning_content, "Reasoning")
    yield Part("verbatim" if node.reply and node.reply.structured else "markdown", message.content)
    for call in message.tool_calls:
        yield Part("verbatim", call.function.arguments, f"Call to {call.function.name}")
    if note := shortfall(node):
        yield Part("note", note)


def _attachments(chat: Chat, node: Node) -> Iterator[Part]:
    for attachment in node.attachments:
        data = chat.blobs.get(attachment.sha256)
        if data is None:
            yield Part("note", f"The attachment {attachment.name} is missing.")
        elif attachment.kind != "image":
            yield Part("verbatim", data.decode(errors="replace"), attachment.name)
        elif attachment.media_type in _IMAGE_TYPES:
            yield Part("image", data_url(attachment, data), attachment.name)
