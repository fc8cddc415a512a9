"""Spending across all chats: the ledger, budgets, prices and estimates."""
