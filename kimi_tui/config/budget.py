"""The limits on spending: those of the config, unless /budget has set others since."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from kimi_tui.config.picks import Picks
from kimi_tui.core.errors import UsageError
from kimi_tui.core.settings import MOST_DOLLARS, parse_dollars

Period = Literal["day", "month"]
PERIODS: tuple[Period, ...] = ("day", "month")
Dollars = Annotated[float, Meta(ge=0, le=MOST_DOLLARS)]


class Budget(Struct, frozen=True):
    """USD. None is no limit, while 0 lets nothing that has a price go unasked."""

    day: Dollars | None = None
    month: Dollars | None = None

    @property
    def limits(self) -> dict[Period, float]:
        given = ((period, getattr(self, period)) for period in PERIODS)
        return {period: limit for period, limit in given if limit is not None}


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
