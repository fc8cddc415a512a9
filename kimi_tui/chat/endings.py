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


def advice(node: Node, *, in_chat: bool) -> str:
    """What the user can do about an answer that fell short, in the chat or with `ask`."""
    reply, mark = node.reply, "/" if in_chat else "--"
    steps = ["/continue goes on from here."] if in_chat and node.message.content.strip() else []
    if reply and reply.finish_reason == "length" and reply.budgeted:
        steps.append("/budget changes it." if in_chat else "Give --over-budget to go past it.")
    elif reply and reply.finish_reason == "length":
        limit = f"{mark}max-cost" if reply.capped else f"{mark}max-tokens"
        more_room = f"A higher {limit} or a lower /effort leaves more room for /retry."
        steps.append(more_room if in_chat else f"Raise {limit}, or lower --effort.")
    else:
        steps.append("/retry asks again." if in_chat else "Try again.")
    return " ".join(steps)
