"""The rows around the conversation: titles, the tray above the text box, and the footer."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from kimi_tui.attach.paths import describe
from kimi_tui.core import figures
from kimi_tui.core.errors import ApiError
from kimi_tui.core.text import one_line, redact
from kimi_tui.render.model import Block, Span, line
from kimi_tui.render.wrap import clip, row_width
from kimi_tui.ui.actions import ACTIONS
from kimi_tui.ui.status import FULL, hint_line, status_line
from kimi_tui.ui.widgets.lines import Line, wrapped

if TYPE_CHECKING:
    from kimi_tui.ui.screen import ChatScreen

_SUGGESTIONS = 6


def _spread(left: list[Span], right: list[Span], width: int, fill: str = " ") -> Line:
    right = right if row_width(right) < width // 2 + 8 else []
    left = clip(left, width - row_width(right) - 1)
    return (*left, Span(fill * (width - row_width([*left, *right])), "border"), *right)


def _band(row: Line) -> Line:
    return tuple(span._replace(style=f"surface {span.style}") for span in row)


def title(screen: "ChatScreen", width: int) -> list[Line]:
    chat = screen.chat
    name = Span(chat.session.title or "New chat", "bold", "rename")
    label = [Span(" DEMO · scripted ", "warning reverse")] if chat.workspace.demo else []
    return [_band(_spread([Span(" "), name], label, width))]


def panel_title(screen: "ChatScreen", width: int) -> list[Line]:
    entry = screen.transcript.in_panel
    facts = []
    if entry:
        facts = [f"turn {entry.turn}", *(["none"] if entry.reasoning.empty else entry.thought())]
    while facts and len(" · ".join([" ▾ Reasoning", *facts])) >= width:
        facts.pop()
    spans = [
        Span("▾ Reasoning", "bold"),
        Span("".join(f" · {fact}" for fact in facts), "muted"),
    ]
    row = _band(_spread([Span(" "), *spans], [], width))
    return [tuple(span._replace(action="reasoning") for span in row)]


def ending(screen: "ChatScreen") -> Iterator[Block]:
    """What follows the last message."""
    turns, chat, key = screen.turns, screen.chat, screen.keymap.name
    last = next(chat.tree.ancestry(chat.tree.head), None)
    if retry := turns.retry:
        where = " on the fallback address" if retry.fallback else ""
        step = f"Attempt {retry.attempt} of 4 follows{where}; {key('stop')} cancels."
        yield line(Span(f"↻ {retry.error} ", "warning"), Span(step, "muted"), gap=True)
    elif isinstance(error := turns.error, ApiError):
        if not (last and last.reply and last.reply.problem == str(error)):
            yield line(Span(f"✗ {error.headline}", "error bold"), gap=True)
            if error.detail:
                yield line(Span(error.detail, "muted"), first="  ")
            yield line(Span(error.chat_step), first="  ")
        elif not error.temporary:  # the reply's own note names the error, and offers a retry
            yield line(Span(error.chat_step), first="  ")
    elif error:
        yield line(Span(f"✗ {redact(str(error))}", "error"), gap=True)
    elif turns.busy:
        return
    elif last is None:
        yield from _welcome(screen)
    elif last.role != "assistant" or last.message.tool_calls:
        yield line(
            Span(f"No answer yet. {key('retry')} or /retry asks for one.", "muted"), gap=True
        )


def _welcome(screen: "ChatScreen") -> Iterator[Block]:
    spec, key = screen.standing.forecast.spec, screen.keymap.name
    yield line(Span("◗ kimi-tui", "accent bold"), gap=True)
    if screen.chat.workspace.demo:
        yield line(Span("Replies are scripted, and nothing leaves this machine.", "muted"))
    else:
        yield line(Span(f"{spec.model.name or 'No model yet'} at {spec.provider.label}", "muted"))
    tips = {
        "/": "commands",
        "@": "attach a file or a folder",
        key("newline"): "new line",
        key("sessions"): "earlier chats",
        key("help"): "every key",
    }
    for number, (keys, label) in enumerate(tips.items()):
        yield line(Span(f"{keys:8} ", "accent"), Span(label), gap=number == 0)


def _warnings(screen: "ChatScreen", draft: int) -> Iterator[Span]:
    """These last as long as their cause."""
    chat, expected = screen.chat, screen.standing.forecast
    if chat.save_fault:
        text = (
            f"✗ Not saved: {chat.save_fault}. The chat is kept in memory; /export FILE writes it."
        )
        yield Span(text, "error", "export")
    if reason := chat.session.read_only:
        yield Span(f"⊘ Read-only: {reason}. /fork goes on in a copy.", "warning", "fork")
    if screen.exposure:
        yield Span(f"! {screen.exposure}", "warning")
    window = expected.spec.model.window
    if window and expected.context + draft >= FULL * window:
        percent = 100 * (expected.context + draft) // window
        yield Span(f"! The window is {percent}% full. /compact frees room.", "warning", "compact")
    if not (screen.turns.busy or chat.workspace.toolbox.loading) and (miss := expected.miss()):
        yield Span(f"! {miss}", "warning")


def _unsent(screen: "ChatScreen", width: int) -> Iterator[Line]:
    drafting = screen.drafting
    for prompt in drafting.queue[-3:]:
        text = one_line(prompt.text) or figures.plural(len(prompt.uploads), "attachment")
        count = f" ({len(drafting.queue)})" if len(drafting.queue) > 3 else ""
        left = [Span(f"queued{count}: ", "accent", "unqueue"), Span(text, "", "unqueue")]
        yield _spread(left, [Span("↑ takes it back", "muted", "unqueue")], width)
    row: list[Span] = []
    for number, upload in enumerate(drafting.uploads, 1):
        label = clip([Span(f" {describe(upload.attachment)} ", "surface")], width - 3)
        chip = [*label, Span("✕ ", "surface muted", f"detach {number}"), Span(" ")]
        if row and row_width(row + chip) > width:
            yield tuple(row)
            row = []
        row += chip
    if row:
        yield tuple(row)
    if drafting.loading:
        yield (Span("Reading the attachment…", "muted"),)


def _suggestions(screen: "ChatScreen", width: int) -> Iterator[Line]:
    drafting = screen.drafting
    first = max(0, drafting.highlighted - _SUGGESTIONS + 1)
    shown = drafting.suggestions[first : first + _SUGGESTIONS]
    column = max((len(suggestion.label) for suggestion in shown), default=0) + 2
    for index, suggestion in enumerate(shown, first):
        lead, style = ("❯ ", "accent bold") if index == drafting.highlighted else ("  ", "")
        spans = [
            Span(lead + suggestion.label.ljust(column), style),
            Span(suggestion.detail, "muted"),
        ]
        yield tuple(clip(spans, width))


def _rule(screen: "ChatScreen", draft: int, width: int) -> Line:
    left, right, finder = "", "", screen.finder
    if finder:
        found = f"{finder.index + 1} of {finder.count:,}" if finder.count else "no match"
        left = f"Find: {found}{', in reasoning' * finder.in_reasoning}" if finder.query else "Find"
    elif screen.drafting.editing:
        left = "Editing: the original stays as another version"
    cost = screen.standing.forecast.cost(draft)
    if cost and cost >= 0.00005 and not finder and not screen.turns.busy:
        right = f" next send ≈{figures.money(cost)} + reply "
    rule = Span("─", "border")
    label = [rule, Span(f" {left} ", "accent")] if left else []
    return _spread(label, [Span(right, "muted"), rule], width, "─")


def tray(screen: "ChatScreen", width: int) -> list[Line]:
    draft = screen.draft_tokens
    notes = [*_warnings(screen, draft), *([screen.notice] if screen.notice else [])]
    rows = [row for note in notes for row in wrapped(width, note)]
    rows += [*_unsent(screen, width), *_suggestions(screen, width)]
    room = max(2, screen.size.height // 2 - 1)
    return [_rule(screen, draft, width), *rows[-room:]]


def _hints(screen: "ChatScreen") -> list[tuple[str, str, str]]:
    short, transcript = screen.keymap.short, screen.transcript
    if screen.finder:
        return [("enter/↑", "earlier", ""), ("↓", "later", ""), (short("stop"), "close", "stop")]
    on_message = transcript.selected is not None
    hints = [
        (short(action.id), action.hint, action.id)
        for action in ACTIONS.values()
        if action.hint and action.needs_message == on_message
    ]
    if transcript.view.has_selection or transcript.panel.has_selection:
        hints.insert(0, (short("interrupt"), "copy selection", "interrupt"))
    if screen.turns.busy:
        return [(short("stop"), "stop", "stop"), *hints]
    if on_message or screen.drafting.editing:
        hints.append((short("stop"), "back", "stop"))
    return hints


def footer(screen: "ChatScreen", width: int) -> list[Line]:
    progress = screen.turns.progress() if screen.turns.busy else None
    status = status_line(screen.standing, screen.draft_tokens, progress, width)
    return [status] if screen.size.height < 14 else [status, hint_line(_hints(screen), width)]
