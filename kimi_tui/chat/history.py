"""From a branch to a request's messages. The service's rules for a history live here alone.

What was received is stored unchanged and repaired only here. A message's form depends on nothing
that comes after its own tool results, so an unchanged history is always the same bytes.
"""

import base64
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from kimi_tui.core.attachments import Attachment, file_block
from kimi_tui.core.messages import Node, ToolCall

Wire = dict[str, Any]
ReadBlob = Callable[[str], bytes | None]

SUMMARY_LEAD = "This summary stands in for the earlier part of our conversation:\n\n"
NO_RESULT = "Error: this call was interrupted and has no result."
EMPTY_RESULT = "(no output)"
NO_TEXT, NO_CALL, SUMMARISED = "it has no text", "it answers no call", "summarised"


def whole_calls(node: Node) -> list[tuple[int, ToolCall]]:
    """The node's calls by position, without any that was only half received."""
    reply = node.reply
    cut = reply is not None and (reply.status != "complete" or reply.finish_reason == "length")
    return [
        (index, call)
        for index, call in enumerate(node.message.tool_calls)
        if call.function.name
        and not (cut and (not call.function.arguments or call.parsed_arguments() is None))
    ]


def results_of(path: Sequence[Node], position: int) -> dict[int, Node]:
    """The tool messages after `path[position]`, by the position of the call that each answers."""
    waiting = whole_calls(path[position])
    results = {}
    for following in range(position + 1, len(path)):
        node = path[following]
        if node.role != "tool":
            break
        if match := next((c for c in waiting if c[1].id == node.message.tool_call_id), None):
            waiting.remove(match)
            results[match[0]] = node
    return results


def unsent(path: Sequence[Node], summary: Node | None) -> dict[str, str]:
    """Why each message that the model will not get is left out, by id."""
    reasons = {}
    covered = summary is not None
    omitted = ""
    answers: set[str] = set()
    for position, node in enumerate(path):
        message = node.message
        omitted = node.omitted or ("" if message.role in ("user", "system") else omitted)
        if message.tool_calls:
            answers.update(result.id for result in results_of(path, position).values())
        if omitted:
            reasons[node.id] = omitted
        elif covered:
            reasons[node.id] = SUMMARISED
        elif message.role == "tool":
            if node.id not in answers:
                reasons[node.id] = NO_CALL
        elif not (
            (message.content and not message.content.isspace())
            or (whole_calls(node) if message.role == "assistant" else node.attachments)
        ):
            reasons[node.id] = NO_TEXT
        if summary and node.id == summary.parent:
            covered = False
    return reasons


def request_messages(
    path: Sequence[Node], summary: Node | None, system: str, read_blob: ReadBlob
) -> list[Wire]:
    messages: list[Wire] = [{"role": "system", "content": system}] if system.strip() else []
    if summary:
        messages.append({"role": "user", "content": SUMMARY_LEAD + summary.message.content})
    left_out = unsent(path, summary)
    ids: dict[str, int] = {}
    for position, node in enumerate(path):
        if node.id in left_out or node.role == "tool":
            continue
        if node.role == "assistant":
            messages += _round(path, position, ids)
        else:
            messages.append({"role": node.role, "content": user_content(node, read_blob)})
    return messages


def _round(path: Sequence[Node], position: int, ids: dict[str, int]) -> Iterator[Wire]:
    message = path[position].message
    calls = whole_calls(path[position])
    wire: Wire = {"role": "assistant"}
    if message.content.strip():
        wire["content"] = message.content
    if calls or message.reasoning_content is not None:
        wire["reasoning_content"] = message.reasoning_content or ""
    if not calls:
        yield wire
        return
    names = [_unique(call.id or "call", ids) for _, call in calls]
    wire["tool_calls"] = [_call(call, name) for name, (_, call) in zip(names, calls, strict=True)]
    yield wire
    results = results_of(path, position)
    for name, (index, call) in zip(names, calls, strict=True):
        content = results[index].message.content if index in results else NO_RESULT
        yield {
            "role": "tool",
            "tool_call_id": name,
            "name": call.function.name,
            "content": content if content.strip() else EMPTY_RESULT,
        }


def _unique(call_id: str, ids: dict[str, int]) -> str:
    name = call_id
    while name in ids:
        ids[call_id] += 1
        name = f"{call_id}_{ids[call_id]}"
    ids[name] = 1
    return name


def _call(call: ToolCall, call_id: str) -> Wire:
    sound = call.function.arguments.strip() and call.parsed_arguments() is not None
    function = {"name": call.function.name, "arguments": call.function.arguments if sound else "{}"}
    return {"id": call_id, "type": "function", "function": function}


def user_content(node: Node, read_blob: ReadBlob) -> str | list[Wire]:
    """Files, then the typed text, then pastes; as a list of parts only if there are images."""
    before, after = [], []
    images: list[Wire] = []
    for attachment in node.attachments:
        data = None if node.dropped(attachment) else read_blob(attachment.sha256)
        if data is None:
            before.append(f"[{attachment.name} was attached here and is no longer included]")
        elif attachment.kind == "image":
            images.append({"type": "image_url", "image_url": {"url": data_url(attachment, data)}})
        elif attachment.kind == "paste":
            after.append(data.decode(errors="replace"))
        elif attachment.kind == "folder":
            before.append(data.decode(errors="replace"))
        else:
            before.append(file_block(attachment.name, data.decode(errors="replace")))
    text = "\n\n".join(part for part in (*before, node.message.content, *after) if part)
    if not images:
        return text if text.strip() else EMPTY_RESULT
    return [*images, {"type": "text", "text": text}] if text.strip() else images


def data_url(attachment: Attachment, data: bytes) -> str:
    return f"data:{attachment.media_type};base64,{base64.b64encode(data).decode()}"
