"""What follows the last message: a retry, an error, or that no answer came."""

from collections.abc import Iterator

from kimi_tui.core.errors import ApiError, KimiError, Retry
from kimi_tui.core.language import local, tr
from kimi_tui.core.messages import Node
from kimi_tui.core.text import redact
from kimi_tui.render.model import Block, Span, line


def retrying(retry: Retry, stop_key: str) -> Iterator[Block]:
    plan = Span(tr("{plan} {key} cancels.", plan=retry.plan, key=stop_key), "muted")
    yield line(Span(f"↻ {local(retry.error)} ", "warning"), plan, gap=True)


def failure(error: KimiError, last: Node | None) -> Iterator[Block]:
    if not isinstance(error, ApiError):
        yield line(Span(f"✗ {redact(local(error))}", "error"), gap=True)
    elif not (last and last.reply and last.reply.problem_text == str(error)):
        yield line(Span(f"✗ {local(error.headline)}", "error bold"), gap=True)
        if error.detail:
            yield line(Span(local(error.detail), "muted"), first="  ")
        yield line(Span(local(error.chat_step)), first="  ")
    elif not error.temporary:  # the reply's own note names the error, and offers a retry
        yield line(Span(local(error.chat_step)), first="  ")


def unanswered(last: Node, retry_key: str) -> Iterator[Block]:
    if last.role != "assistant" or last.message.tool_calls:
        text = tr("No answer yet. {key} or /retry asks for one.", key=retry_key)
        yield line(Span(text, "muted"), gap=True)
