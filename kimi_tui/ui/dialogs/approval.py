"""Asking whether a tool may run."""

from typing import TYPE_CHECKING

from kimi_tui.chat.events import Decision
from kimi_tui.core.messages import ToolCall
from kimi_tui.render.document import Document
from kimi_tui.render.model import Span, line
from kimi_tui.ui.dialogs.entry import TextEntry
from kimi_tui.ui.dialogs.question import Question
from kimi_tui.ui.entries import pretty_arguments

if TYPE_CHECKING:
    from kimi_tui.ui.screen import ChatScreen

_OPTIONS = ("Allow once", "Allow for this session", "Deny, with a reason")


async def approve(screen: "ChatScreen", call: ToolCall, origin: str) -> Decision:
    name = call.function.name
    head = [line(Span(name, "bold"), Span(" runs ", "muted"), Span(origin, "code")), line()]
    items = (head, Document(pretty_arguments(call), "json"))
    match await Question(f"Run {name}?", items, _OPTIONS, screen.composer.type).ask(screen):
        case 0:
            return Decision("once")
        case 1:
            return Decision("session")
        case 2:
            entry = TextEntry(f"Deny {name}", "Tell the model why, or leave this empty.")
            return Decision("deny", await entry.ask(screen) or "")
    screen.turns.stop()  # escape stops the reply here as everywhere
    return Decision("deny")
