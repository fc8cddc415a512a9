"""Telling a whole answer from one that fell short, or that another model gave."""

from kimi_tui.chat.history import whole_calls
from kimi_tui.core.messages import Node


def substitution(node: Node) -> str:
    """A note if another model answered than was asked for, or nothing."""
    reply = node.reply
    if reply is None or not reply.other_model:
        return ""
    note = f"Answered by {reply.other_model}, not {reply.prefix.model}"
    return f"{note} (reply {reply.id})." if reply.id else f"{note}."


def shortfall(node: Node) -> str:
    """Why an assistant message is not a whole answer, or nothing."""
    reply, message = node.reply, node.message
    if reply is None:
        return ""
    if reply.status != "complete":
        cut_off = {"stopped": "Stopped.", "interrupted": "Interrupted: the program ended here."}
        return cut_off.get(reply.status, reply.problem)
    if reply.finish_reason == "length":
        limit = "the max cost" if reply.capped else "the output limit"
        limit = "what was left of the budget" if reply.budgeted else limit
        if message.content.strip():
            return f"The reply was cut at {limit}."
        return f"The reasoning used up {limit}, and no answer came."
    if reply.finish_reason not in ("stop", "tool_calls"):
        return f"The reply ended abnormally ({reply.finish_reason})."
    if not message.content.strip() and not whole_calls(node):
        if message.reasoning_content:
            return "The model reasoned but gave no answer."
        return "The reply is empty."
    return ""


def has_reasoning(node: Node) -> bool:
    return bool((node.message.reasoning_content or "").strip())


def advice(node: Node, *, in_chat: bool, price: str = "") -> str:
    """What the user can do about an answer that fell short. `price` is that of going on."""
    reply, steps = node.reply, []
    has_text = bool(node.message.content.strip())
    if in_chat and (has_text or has_reasoning(node)):
        start = "here" if has_text else "its reasoning"
        steps.append(
            f"/continue goes on from {start}{f', for {price} and the reply' if price else ''}."
        )
    if reply and reply.finish_reason == "length" and reply.budgeted:
        raise_it = "A higher /budget leaves more room for that or for /retry."
        steps.append(raise_it if in_chat else "Give --over-budget to go past it.")
    elif reply and reply.finish_reason == "length":
        limit = "max-cost" if reply.capped else "max-tokens"
        more_room = f"A higher /{limit} or a lower /effort leaves more room for /retry."
        steps.append(more_room if in_chat else f"Raise --{limit}, or lower --effort.")
    else:
        steps.append("/retry asks again." if in_chat else "Try again.")
    return " ".join(steps)
