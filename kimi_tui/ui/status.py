"""The status bar and the footer."""

from typing import NamedTuple

from msgspec import Struct

from kimi_tui.chat.bills import last_turn
from kimi_tui.chat.chat import Chat
from kimi_tui.chat.forecast import Forecast, forecast
from kimi_tui.core import figures
from kimi_tui.core.catalog import DEFAULT_PROVIDER, short_name
from kimi_tui.core.messages import Node
from kimi_tui.core.text import one_line
from kimi_tui.core.usage import Bill, Usage
from kimi_tui.render.model import Span
from kimi_tui.render.wrap import clip, row_width
from kimi_tui.ui.widgets.lines import Line

FULL = 0.8


class Standing(Struct, frozen=True):
    """The figures that take a walk over the chat. They change with it, never with a frame."""

    forecast: Forecast
    turn: Bill
    last: Usage | None
    session: Bill
    tool_choice: str

    @classmethod
    def of(cls, chat: Chat, editing: Node | None, *, live: bool = False) -> "Standing":
        """A reply that is still `live` has no figures yet, so the last ones stay."""
        path = chat.tree.branch()
        turn, node = last_turn(path[:-1] if live else path)
        last = node.reply.usage if node and node.reply else None
        expected = forecast(chat, chat.spec, editing.parent if editing else chat.tree.head, editing)
        return cls(expected, turn, last, chat.bill(), chat.tool_choice)


class _Part(NamedTuple):
    """Parts of one group stand between two bars. The lowest rank is dropped first."""

    group: str
    rank: int
    text: str
    style: str = "muted"
    action: str = ""
    joint: str = " · "


def _settings(standing: Standing) -> list[_Part]:
    spec = standing.forecast.spec
    provider = spec.provider.name
    wanted = spec.settings.response_format
    return [
        _Part(
            "model",
            85,
            one_line(provider, 12) * (provider != DEFAULT_PROVIDER),
            "warning",
            "provider",
        ),
        _Part(
            "model", 99, one_line(short_name(spec.model.name), 22) or "no model", "accent", "model"
        ),
        _Part("model", 98, spec.effort, "", "next_effort"),
        _Part(
            "model", 88, "search" * bool(spec.settings.search and spec.provider.search), "success"
        ),
        _Part("model", 72, "JSON" * bool(wanted), "success"),
        _Part(
            "model",
            71,
            f"tools: {one_line(standing.tool_choice, 16)}" * (standing.tool_choice != "auto"),
        ),
    ]


def _context(standing: Standing, draft: int) -> list[_Part]:
    used, window = standing.forecast.context + draft, standing.forecast.spec.model.window
    if not window:
        return [_Part("context", 70, f"ctx {figures.tokens(used)}")]
    filled = min(4, -(-4 * used // window)) if used * 50 > window else 0
    style = "warning" if used >= FULL * window else "muted"
    text = f"ctx {figures.tokens(used)}/{figures.tokens(window)}"
    gauge = "▰" * filled + "▱" * (4 - filled)
    return [_Part("context", 70, text, style), _Part("context", 30, gauge, style, joint=" ")]


def _spent(standing: Standing) -> list[_Part]:
    expected, usage, last = standing.forecast, standing.turn.usage, standing.last
    parts = []
    if last:
        about = "~" * usage.estimated
        sent, got = figures.tokens(usage.prompt), figures.tokens(usage.completion)
        parts.append(_Part("tokens", 40, f"↑{about}{sent} ↓{about}{got}"))
        if usage.reasoning:
            parts.append(_Part("tokens", 20, f"{figures.tokens(usage.reasoning)} reasoning"))
    if last and (expected.spec.provider.caches or last.cached):
        parts.append(_Part("cache", 95, f"cache {'~' * last.estimated}{last.hit_percent}%"))
        read, written = figures.tokens(last.cached), figures.tokens(last.written)
        parts.append(_Part("cache", 10, f"{read} read · {written} written"))
        if expected.spec.provider.caches:
            left = expected.seconds_left()
            warm = f"warm {figures.countdown(left)}" if left else "probably cold"
            parts.append(_Part("cache", 68, warm, "success" if left else "warning"))
    if standing.turn.cost is not None:
        parts.append(_Part("cost", 75, f"≈{figures.money(standing.turn.cost)}", ""))
    if standing.session.cost is not None:
        lead = "≈" * (standing.turn.cost is None)
        parts.append(_Part("cost", 65, lead + figures.money(standing.session.cost)))
    return [part._replace(action="usage") for part in parts]


def status_line(
    standing: Standing, draft: int, progress: tuple[str, str] | None, width: int
) -> Line:
    parts = _settings(standing)
    if progress:
        parts += [_Part("phase", 97, progress[0], "accent"), _Part("phase", 80, progress[1])]
    parts = [part for part in (*parts, *_context(standing, draft), *_spent(standing)) if part.text]
    kept: set[_Part] = set()
    for part in sorted(parts, key=lambda part: -part.rank):
        wanted = [other for other in parts if other in kept or other is part]
        leads = part is next(other for other in parts if other.group == part.group)
        has_lead = leads or part.rank > 50 or any(other.group == part.group for other in kept)
        if not kept or (has_lead and row_width(_joined(wanted)) <= width):
            kept.add(part)
    return tuple(clip(_joined([part for part in parts if part in kept]), width))


def _joined(parts: list[_Part]) -> list[Span]:
    spans = []
    for before, part in zip([None, *parts], parts, strict=False):
        if before and before.group == part.group:
            spans.append(Span(part.joint, "muted"))
        elif before:
            spans.append(Span(" │ ", "border"))
        spans.append(Span(part.text, part.style, part.action))
    return spans


def hint_line(hints: list[tuple[str, str, str]], width: int) -> Line:
    """Each hint is a key, a label and a click's action. The last is kept as room runs out."""
    hints = list(hints)
    while len(hints) > 1 and sum(len(key + label) + 3 for key, label, _ in hints) - 2 > width:
        del hints[-2]
    return tuple(
        span
        for key, label, action in hints
        for span in (Span(key, "", action), Span(f" {label}  ", "muted", action))
    )
