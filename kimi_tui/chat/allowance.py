"""The user's leave for one turn to spend, which its versions and tool rounds share."""

import asyncio
from collections.abc import Awaitable, Callable

from kimi_tui.chat.accounts import Accounts
from kimi_tui.core.errors import OverBudget
from kimi_tui.core.messages import new_id
from kimi_tui.store.entries import Entry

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

    async def admit(self, accounts: Accounts, entry: Entry) -> None:
        """Enter the request in the ledger, or raise OverBudget."""
        if objection := await accounts.admit(entry, over_budget=bool(self._answer)):
            if not await self.overrule(objection):
                raise OverBudget(objection)
            await accounts.admit(entry, over_budget=True)
