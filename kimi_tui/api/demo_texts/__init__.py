"""What the demo says, in each language. It is long Markdown, so gettext is not used for it."""
