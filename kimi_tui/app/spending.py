"""What a user can do about cost: budgets, the max cost, keeping warm and compaction."""

from kimi_tui.app.controller import ChatController
from kimi_tui.app.settings import switched
from kimi_tui.billing.budgets import BudgetUse
from kimi_tui.config.file import PERIODS, Period
from kimi_tui.core import formats
from kimi_tui.core.errors import UsageError
from kimi_tui.core.formats import Money, money
from kimi_tui.core.settings import one_of, parse_dollars, parse_max_cost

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


def _summary(budget_use: BudgetUse) -> str:
    def sentence(period: Period) -> str:
        limit = budget_use.budget.limits.get(period)
        against = ", with no budget" if limit is None else f" of {_as_typed(limit)}"
        return f"{_NAMES[period]}: {money(budget_use.used(period))} spent{against}."

    return " ".join(map(sentence, PERIODS))


async def budget(controller: ChatController, text: str) -> None:
    accounts = controller.accounts
    for period, limit in _read_limits(text).items():
        await accounts.set_budget(period, limit)
    summary = _summary(await accounts.totals())
    controller.changed()
    controller.say(summary if text else f"{summary} {_HOW}", "")


def max_cost(controller: ChatController, word: str) -> None:
    bound = parse_max_cost(word) if word else controller.chat.spec.max_cost
    said = "A turn's cost has no bound. Set one in US dollars, as in /max-cost 0.50."
    if bound:
        said = f"A turn may cost {_as_typed(bound)}; its output limit is lowered to fit."
    controller.change(said, max_cost=bound if word else controller.chat.settings.max_cost)


def keep_warm(controller: ChatController, word: str) -> None:
    if switched(word, controller.warming.on and bool(controller.warming.status)):
        if entry := controller.warming.turn_on():
            said = (
                f"The cache is kept warm, for {money(entry.cost)} a renewal. That stops before "
                f"it passes the {money(entry.miss)} that a lapse costs, or after an idle hour."
            )
        else:
            said = (
                "The cache is kept warm from the next reply on. That stops before it costs more "
                "than a lapse, or after an idle hour."
            )
    else:
        controller.warming.turn_off()
        said = "The cache is left to lapse."
    controller.changed()
    controller.say(said)


async def balance(controller: ChatController) -> None:
    provider = controller.chat.spec.provider
    controller.say(f"Asking {provider.label}…")
    left = await controller.chat.providers.balance(provider)
    controller.say(f"Balance at {provider.label}: {formats.money(left)}", "")


def compact(controller: ChatController, word: str) -> None:
    if word:
        one_of(word, ("undo",))
        controller.undo_compaction()
        controller.say("The summary is undone; the original turns are sent again.")
    else:
        controller.compact()
