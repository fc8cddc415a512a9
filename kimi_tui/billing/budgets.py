"""The limits on spending, and what has been spent against them."""

import math

from msgspec import Struct

from kimi_tui.billing.ledger import Spent
from kimi_tui.config.file import PERIODS, Budget, Period
from kimi_tui.config.picks import Picks
from kimi_tui.core.errors import UsageError
from kimi_tui.core.formats import money, roughly
from kimi_tui.core.language import joined, phrase
from kimi_tui.core.settings import parse_dollars


def _word(limit: float | None) -> str:
    return "off" if limit is None else f"{limit:.6f}"


def picked_budget(picks: Picks, configured: Budget) -> Budget:
    def limit(period: Period) -> float | None:
        default = configured.limits.get(period)
        word = picks.get(f"budget.{period}", _word(default))
        try:
            return None if word == "off" else parse_dollars(word)
        except UsageError:
            return default

    return Budget(*map(limit, PERIODS))


def pick_budget(picks: Picks, configured: Budget, period: Period, limit: float | None) -> None:
    picks.set(f"budget.{period}", _word(limit), _word(configured.limits.get(period)))


WARN_FROM = 0.8


def _warning(period: Period, used: str, limit: str) -> str:
    if period == "day":
        return phrase("Today's spending is {used}, of a budget of {limit}.", used=used, limit=limit)
    return phrase(
        "This month's spending is {used}, of a budget of {limit}.", used=used, limit=limit
    )


def _used_up(period: Period, limit: str) -> str:
    if period == "day":
        return phrase("Today's budget of {limit} is used up.", limit=limit)
    return phrase("This month's budget of {limit} is used up.", limit=limit)


def _too_little(period: Period, limit: str) -> str:
    if period == "day":
        return phrase("Today's budget of {limit} would be exceeded.", limit=limit)
    return phrase("This month's budget of {limit} would be exceeded.", limit=limit)


class BudgetUse(Struct, frozen=True):
    """The budgets, and what has been spent against them.

    `own` is what this process's requests had cost when the ledger was read.
    """

    budget: Budget
    spent: Spent = Spent()
    own: float = 0

    def used(self, period: Period) -> float:
        return self.spent.day if period == "day" else self.spent.month

    def share(self, period: Period) -> float:
        """How much of a budget that is set has been used, where 1 is all of it."""
        limit = self.budget.limits[period]
        return round(self.used(period) / limit, 9) if limit else 1

    def warning(self) -> str:
        """A sentence on the first budget that is nearly or wholly used, or nothing."""
        for period, limit in self.budget.limits.items():
            if self.share(period) >= WARN_FROM:
                return _warning(period, money(self.used(period)), money(limit))
        return ""

    def left(self) -> float:
        """The USD left in the tightest budget, less what is reserved for requests in flight."""
        limits = self.budget.limits.items()
        left = min((limit - self.used(period) for period, limit in limits), default=math.inf)
        return left - self.spent.held

    def reached(self, more: float) -> str:
        """A sentence on the first budget that is used up with this much more spent, or nothing."""
        for period, limit in self.budget.limits.items():
            if self.used(period) + more >= limit:
                return _used_up(period, money(limit))
        return ""

    def objection(self, cost: float, least_reply: float = 0) -> str:
        """Why a request whose input costs this much does not fit, or nothing."""
        held = self.spent.held
        for period, limit in self.budget.limits.items():
            used = self.used(period)
            if used < limit and used + held + cost + least_reply <= limit:
                continue
            spent = phrase("You have spent {sum}.", sum=money(used))
            if used >= limit:
                return joined(" ", [_used_up(period, money(limit)), spent])
            running = phrase("Replies that are still running may cost {sum} more.", sum=money(held))
            price = phrase("This request costs {cost}, before the reply.", cost=roughly(cost))
            return joined(
                " ", [_too_little(period, money(limit)), spent, running if held else "", price]
            )
        return ""
