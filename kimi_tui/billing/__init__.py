"""Money that belongs to no one chat: the ledger, budgets, prices and estimates."""
