"""The user's leave for one turn to spend, which its versions and tool rounds share."""

import asyncio
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from kimi_tui.billing.accounts import Accounts
from kimi_tui.billing.ledger import LedgerEntry
from kimi_tui.chat.cost.forecast import Forecast
from kimi_tui.chat.request import RequestSpec
from kimi_tui.core.errors import OverBudget, OverMaxCost
from kimi_tui.core.formats import money, roughly
from kimi_tui.core.messages import new_id

AskToExceed = Callable[[str], Awaitable[bool]]


async def never(_: str) -> bool:
    return False


class Allowance:
    """`ask` gets a budget's objection, once at most. A yes holds for the rest of the turn."""

    def __init__(self, ask: AskToExceed = never, *, over_budget: bool = False) -> None:
        self.turn = new_id()
        self._ask = ask
        self._answer: bool | None = over_budget or None
        self._asking = asyncio.Lock()

    async def overrule(self, objection: str) -> bool:
        async with self._asking:
            if self._answer is None:
                self._answer = await self._ask(objection)
        return self._answer

    async def admit(self, accounts: Accounts, entry: LedgerEntry) -> None:
        """Enter the request in the ledger, or raise OverBudget."""
        if objection := await accounts.admit(entry, over_budget=bool(self._answer)):
            if not await self.overrule(objection):
                raise OverBudget(objection)
            await accounts.admit(entry, over_budget=True)


DEFAULT_OUTPUT_LIMIT = 131_072  # Kimi's, when none is sent


def capped(expected: Forecast, spent: float = 0, draft: int = 0) -> RequestSpec:
    """The spec with the output that is left after `spent` and this input. Raises if none is."""
    spec, prices = expected.spec, expected.spec.model.prices
    if not (spec.max_cost and prices):
        return spec
    input_cost = expected.cost(draft) or 0
    left = spec.max_cost - spent - input_cost
    if left < prices.output / 1e6:
        so_far = f"{money(spent)} is spent and " if spent else ""
        raise OverMaxCost(
            f"The max cost leaves {money(spec.max_cost)} for this reply, but {so_far}"
            f"the input costs {roughly(input_cost)}, so the request was not sent."
        )
    usual = spec.settings.max_tokens or DEFAULT_OUTPUT_LIMIT
    if left >= usual * prices.output / 1e6:
        return spec
    # Rounded first, or an error of the floats would cost a token.
    affordable = int(round(left * 1e6 / prices.output, 3))
    return replace(spec, settings=replace(spec.settings, max_tokens=affordable))


def shared(specs: list[RequestSpec]) -> list[RequestSpec]:
    """Versions run side by side, so each gets an equal part of the turn's max cost."""
    return [replace(spec, max_cost=spec.max_cost / len(specs)) for spec in specs]
