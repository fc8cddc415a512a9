"""The fee for one search or fetch."""

from collections.abc import Callable

from msgspec.structs import replace

from kimi_tui.chat.accounts import Accounts
from kimi_tui.store.entries import Entry


class Fee:
    """It is in the ledger from the start, as an estimate, in case the program is killed."""

    def __init__(self, accounts: Accounts, entry: Entry, pay: Callable[[Entry], None]) -> None:
        self._accounts = accounts
        self._entry = entry
        self._pay = pay
        accounts.record(replace(entry, estimated=True))

    def settle(self, *, estimated: bool = False) -> None:
        self._pay(replace(self._entry, estimated=estimated))

    def withdraw(self) -> None:
        self._accounts.record(replace(self._entry, billed=False))
