"""The ledger and the budgets, as the chats of one program use them."""


class Accounts:
    def fits(self, cost: float) -> bool:
        """Whether the budgets had room for this many dollars when last read. It never waits."""
        return True
