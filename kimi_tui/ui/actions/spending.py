"""What the chat costs, and making it smaller."""

from itertools import chain, repeat

from kimi_tui.app.controller import ChatController
from kimi_tui.chat.bills import TurnBill, by_turn
from kimi_tui.core import figures
from kimi_tui.core.errors import KimiError
from kimi_tui.core.settings import one_of
from kimi_tui.core.usage import Bill, total
from kimi_tui.render.model import Block, Span, line
from kimi_tui.ui.actions.warming import what_if
from kimi_tui.ui.dialogs.host import Dialogs

_BAR = 36
_CHARTED = 12
_LEGEND = (
    "† is on another branch, and was paid for too. ~ is estimated. Output includes reasoning "
    "(Think). First is the wait for the first token. Costs include search fees, and are estimates."
)


def _name(turn: TurnBill) -> str:
    return f"{turn.number or 'compact'}{'' if turn.on_branch else '†'}"


def _cells(name: str, bill: Bill, first_token: float | None) -> list[str]:
    used = bill.usage
    counts = (used.prompt, used.cached, used.written, used.reasoning, used.completion)
    money = ["", ""] if bill.cost is None else map(figures.money, (bill.cost, bill.saved))
    wait = "" if first_token is None else f"{first_token:.1f}s"
    about = "~" if used.estimated else ""
    return [name, *(about + figures.tokens(n) for n in counts), wait, *money]


def _table(turns: list[TurnBill], warmed: Bill) -> list[Block]:
    """Newest first, under the total."""
    rows = [
        ["Turn", "Input", "Cached", "Written", "Think", "Output", "First", "Cost", "Saved"],
        _cells("All", total(turn.bill for turn in turns) + warmed, None),
        *([_cells("warming", warmed, None)] if warmed.requests else []),
        *(_cells(_name(turn), turn.bill, turn.first_token_seconds) for turn in reversed(turns)),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    styles = chain(["muted", "bold"], repeat(""))
    return [line(Span("  ".join(map(str.rjust, row, widths)), next(styles))) for row in rows]


def _chart(turns: list[TurnBill]) -> list[Block]:
    kinds = (("░", "success", "cached"), ("▒", "warning", "new input"), ("█", "accent", "output"))
    legend = [
        s for sign, role, text in kinds for s in (Span(sign, role), Span(f" {text}  ", "muted"))
    ]
    rows = [line(Span("Tokens by turn   ", "bold"), *legend), line()]
    largest = max(turn.bill.usage.prompt + turn.bill.usage.completion for turn in turns) or 1
    for turn in turns:
        used = turn.bill.usage
        counts = (used.cached, max(0, used.prompt - used.cached), used.completion)
        bars = [
            Span(sign * -(-_BAR * count // largest), role)
            for (sign, role, _), count in zip(kinds, counts, strict=True)
        ]
        cost = "" if turn.bill.cost is None else f" {figures.money(turn.bill.cost)}"
        rows.append(line(Span(f"{_name(turn):>8} ", "muted"), *bars, Span(cost, "muted")))
    return [*rows, line()]


async def usage(chat: ChatController, dialogs: Dialogs) -> None:
    turns = by_turn(chat.chat)
    if not turns:
        raise KimiError("Nothing has been used in this chat yet.")
    legend = [line(Span(_LEGEND, "muted"), gap=True)]
    sections = [
        _chart(turns[-_CHARTED:]),
        _table(turns, chat.chat.warmed),
        legend,
        what_if(chat.chat),
    ]
    await dialogs.page("Usage", sections)


async def balance(chat: ChatController) -> None:
    provider = chat.chat.spec.provider
    chat.say(f"Asking {provider.label}…")
    left = await chat.chat.workspace.balance(provider)
    chat.say(f"Balance at {provider.label}: {figures.money(left)}", "")


def compact(chat: ChatController, word: str) -> None:
    if word:
        one_of(word, ("undo",))
        chat.undo_compaction()
        chat.say("The summary is undone; the original turns are sent again.")
    else:
        chat.compact()
