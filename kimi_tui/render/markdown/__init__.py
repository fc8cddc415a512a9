"""Reading Markdown: its blocks, line by line, and its inline markup."""
