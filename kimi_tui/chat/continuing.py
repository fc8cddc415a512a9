"""Going on from an answer that was cut short."""

from msgspec.structs import replace

from kimi_tui.chat import history
from kimi_tui.chat.chat import Chat
from kimi_tui.chat.events import Frontend
from kimi_tui.chat.request import RequestSpec
from kimi_tui.chat.turn import Turn
from kimi_tui.core.attachments import Prompt
from kimi_tui.core.errors import KimiError
from kimi_tui.core.messages import Node

CONTINUE = "Continue exactly where you left off, without repeating anything."


def way_to_continue(chat: Chat) -> Node | Prompt:
    """The answer to hand to `continuing_turn`, or else the prompt to send as any other."""
    path = chat.tree.branch()
    last = next((node for node in reversed(path) if node.role == "assistant"), None)
    if last is None or not last.message.content.strip():
        raise KimiError("There is no answer to continue. /retry asks again.")
    reply = last.reply
    was_cut = reply is not None and reply.was_cut
    is_plain_text = not (last.message.tool_calls or chat.settings.response_format)
    ends_the_request = last is path[-1] and last.id not in history.unsent(
        path, chat.tree.summary_for(path)
    )
    takes_partial = chat.spec.provider.takes_partial
    if takes_partial and was_cut and is_plain_text and ends_the_request and last.parent:
        return last
    return Prompt(CONTINUE)


def continuing_turn(chat: Chat, cut: Node, spec: RequestSpec, frontend: Frontend) -> Turn:
    """A turn that makes another version of the answer: its text so far, and then the rest.

    So it is one message on the screen, in an export and in later requests, and each of the two
    requests keeps its own bill.
    """
    assert cut.parent is not None
    spec = replace(spec.after_first_round(), continues=cut)
    return Turn(chat, chat.tree.nodes[cut.parent], [spec], frontend)
