"""What has been spent, set against the budgets."""

from msgspec import Struct

from kimi_tui.config.budget import Budget, Period
from kimi_tui.core.figures import money
from kimi_tui.store.entries import Spent

WARN_FROM = 0.8
_LEAST_SHOWN = 0.0001
_OWNERS = {"day": "Today's", "month": "This month's"}


def roughly(cost: float) -> str:
    return f"under {money(_LEAST_SHOWN)}" if 0 < cost < _LEAST_SHOWN else f"about {money(cost)}"


class Standing(Struct, frozen=True):
    budget: Budget
    spent: Spent = Spent()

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
                used = money(self.used(period))
                return f"{_OWNERS[period]} spending is {used}, of a budget of {money(limit)}."
        return ""

    def objection(self, cost: float) -> str:
        """Why a request whose input costs this much does not fit, or nothing."""
        held = self.spent.held
        for period, limit in self.budget.limits.items():
            used, name = self.used(period), f"{_OWNERS[period]} budget of {money(limit)}"
            if used >= limit:
                return f"{name} is used up: {money(used)} is spent."
            if used + held + cost > limit:
                holds = f", requests in flight may take {money(held)} more," if held else ""
                return (
                    f"{name} would be passed: {money(used)} is spent{holds} "
                    f"and this input costs {roughly(cost)}."
                )
        return ""
