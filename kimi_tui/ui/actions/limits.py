"""Setting the budgets, and the bound on one turn's cost."""

from kimi_tui.app.controller import ChatController
from kimi_tui.chat.standing import Standing
from kimi_tui.config.budget import PERIODS, Period
from kimi_tui.core.errors import UsageError
from kimi_tui.core.figures import Money, money
from kimi_tui.core.settings import parse_dollars, parse_max_cost

_PERIOD_WORDS: dict[str, Period] = {
    "day": "day",
    "daily": "day",
    "today": "day",
    "month": "month",
    "monthly": "month",
}
_HOW = "Set one in US dollars, as in /budget day 5 month 50, or /budget off."
_NAMES = {"day": "Today", "month": "This month"}


def _as_typed(dollars: float) -> str:
    """Sums are typed in dollars, whatever currency they are shown in."""
    shown = money(dollars)
    return shown if shown == money(Money(dollars)) else f"{shown} ({dollars:g} USD)"


def _read_limits(text: str) -> dict[Period, float | None]:
    words = text.lower().replace("=", " ").replace(", ", " ").split()
    if words == ["off"]:
        return dict.fromkeys(PERIODS)
    if len(words) == 1 and words[0] not in _PERIOD_WORDS:
        words = ["day", *words]
    if len(words) % 2 or not set(words[::2]) <= _PERIOD_WORDS.keys():
        raise UsageError(f'"{text}" is not a budget. {_HOW}')
    return {
        _PERIOD_WORDS[period]: None if amount == "off" else parse_dollars(amount)
        for period, amount in zip(words[::2], words[1::2], strict=True)
    }


def _summary(standing: Standing) -> str:
    def sentence(period: Period) -> str:
        limit = standing.budget.limits.get(period)
        against = ", with no budget" if limit is None else f" of {_as_typed(limit)}"
        return f"{_NAMES[period]}: {money(standing.used(period))} spent{against}."

    return " ".join(map(sentence, PERIODS))


async def budget(chat: ChatController, text: str) -> None:
    accounts = chat.chat.workspace.accounts
    for period, limit in _read_limits(text).items():
        await accounts.set_budget(period, limit)
    summary = _summary(await accounts.totals())
    chat.changed()
    chat.say(summary if text else f"{summary} {_HOW}", "")


def max_cost(chat: ChatController, word: str) -> None:
    bound = parse_max_cost(word) if word else chat.chat.spec.max_cost
    said = "A turn's cost has no bound. Set one in US dollars, as in /max-cost 0.50."
    if bound:
        said = f"A turn may cost {_as_typed(bound)}; its output limit is lowered to fit."
    chat.change(said, max_cost=bound if word else chat.chat.settings.max_cost)
