"""What follows the last message: a retry, an error, or that no answer came."""

from collections.abc import Iterator

from kimi_tui.core.errors import ApiError, KimiError, Retry
from kimi_tui.core.messages import Node
from kimi_tui.core.text import redact
from kimi_tui.render.model import Block, Span, line


def retrying(retry: Retry, stop_key: str) -> Iterator[Block]:
    plan = Span(f"{retry.plan} {stop_key} cancels.", "muted")
    yield line(Span(f"↻ {retry.error} ", "warning"), plan, gap=True)


def failure(error: KimiError, last: Node | None) -> Iterator[Block]:
    if not isinstance(error, ApiError):
        yield line(Span(f"✗ {redact(str(error))}", "error"), gap=True)
    elif not (last and last.reply and last.reply.problem == str(error)):
        yield line(Span(f"✗ {error.headline}", "error bold"), gap=True)
        if error.detail:
            yield line(Span(error.detail, "muted"), first="  ")
        yield line(Span(error.chat_step), first="  ")
    elif not error.temporary:  # the reply's own note names the error, and offers a retry
        yield line(Span(error.chat_step), first="  ")


def unanswered(last: Node, retry_key: str) -> Iterator[Block]:
    if last.role != "assistant" or last.message.tool_calls:
        yield line(Span(f"No answer yet. {retry_key} or /retry asks for one.", "muted"), gap=True)
