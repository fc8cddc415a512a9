"""A chat from Claude's `conversations.json`, where one message can hold several tool rounds."""

from kimi_tui.core.messages import Message, Node, ToolCall
from kimi_tui.transfer.foreign.history import File, History, parents_first, result_of, tool_call
from kimi_tui.transfer.foreign.values import Table, moment, paragraphs, tables, text
from kimi_tui.transfer.losses import lost_part

_ROOT = "00000000-0000-4000-8000-000000000000"
_NOT_CONTENT = ("token_budget", "flag")


def read_claude(chat: Table) -> History:
    history = History("Claude")
    history.title, history.created = text(chat.get("name")), moment(chat.get("created_at"))
    messages: dict[str, Table] = {}
    for position, wire in enumerate(tables(chat.get("chat_messages"))):
        key = text(wire.get("uuid"))
        messages[key if key and key not in messages else f"message {position}"] = wire
    ends: dict[str | None, str | None] = {None: None}  # our last node for each Claude message
    for key, parent in parents_first(_parents(messages)):
        add = _add_reply if messages[key].get("sender") == "assistant" else _add_prompt
        ends[key] = add(history, ends[parent], key, messages[key])
    history.head = ends.get(text(chat.get("current_leaf_message_uuid")))
    history.key = text(chat.get("uuid")) or f"{history.created} {history.opening()}"
    return history


def _parents(messages: dict[str, Table]) -> dict[str, str | None]:
    """Each message's parent. Older exports name none, so a message follows the one before it."""
    parents: dict[str, str | None] = {}
    previous = None
    for key, wire in messages.items():
        named = text(wire.get("parent_message_uuid"))
        if named == _ROOT and wire.get("sender") != "assistant":
            parents[key] = None
        else:
            parents[key] = named if named in messages else previous
        previous = key
    return parents


def _add_prompt(history: History, parent: str | None, key: str, wire: Table) -> str | None:
    blocks = (text(block.get("text")) for block in tables(wire.get("content")))
    body = paragraphs(*blocks) or text(wire.get("text"))
    files = [
        File(
            text(attachment.get("file_name")) or "pasted text",
            text(attachment.get("extracted_content")).encode,
            is_text=True,
        )
        for attachment in tables(wire.get("attachments"))
    ]
    with_text = {file.name for file in files}
    names = (text(file.get("file_name")) for file in tables(wire.get("files")))
    files += [File(name) for name in names if name and name not in with_text]
    if not (body.strip() or files):
        return parent
    return history.add(
        parent, key, moment(wire.get("created_at")), Message("user", body), *files
    ).id


def _add_reply(history: History, parent: str | None, key: str, wire: Table) -> str | None:
    time = moment(wire.get("created_at"))
    blocks = tables(wire.get("content"))
    # Use `text` only if the blocks have no text or calls. Otherwise it just repeats them, with a
    # notice in place of each call.
    if not any(text(block.get("text")) or block.get("type") == "tool_use" for block in blocks):
        blocks = [*blocks, {"type": "text", "text": wire.get("text")}]
    reply: Node | None = None
    waiting: list[ToolCall] = []
    for position, block in enumerate(blocks):
        kind, part_key = text(block.get("type")), f"{key} {position}"
        if kind == "tool_result" and waiting:
            call = next((c for c in waiting if c.id == block.get("tool_use_id")), waiting[0])
            waiting.remove(call)
            result = history.add(parent, part_key, time, result_of(call, _result_text(block)))
            result.tool_failed = block.get("is_error") is True
            parent, reply = result.id, None
        elif kind == "tool_use" or text(block.get(kind)).strip():
            if reply is None:
                waiting.clear()
                is_first = not any(b.get("type") == "tool_result" for b in blocks[:position])
                reply = history.add(
                    parent, key if is_first else part_key, time, Message("assistant", "")
                )
                parent = reply.id
            waiting += _extend(reply.message, block, f"call_{position}")
        elif kind not in ("text", "thinking", *_NOT_CONTENT):
            history.lost.append(lost_part(str(kind)))
    return parent


def _extend(message: Message, block: Table, spare_id: str) -> list[ToolCall]:
    """Add a block to a reply, and return the tool call that it makes, if any."""
    if block["type"] == "tool_use":
        call_id = text(block.get("id")) or spare_id
        call = tool_call(call_id, text(block.get("name")), block.get("input"))
        message.tool_calls += (call,)
        return [call]
    words = text(block.get(text(block["type"])))
    if block["type"] == "thinking":
        message.reasoning_content = paragraphs(message.reasoning_content or "", words)
    else:
        message.content = paragraphs(message.content, words)
    return []


def _result_text(block: Table) -> str:
    parts = [
        paragraphs(*(text(part.get(field)) for field in ("title", "url", "text")))
        for part in tables(block.get("content"))
    ]
    return paragraphs(text(block.get("content")), *parts)
