"""What the demo says, in each language. It is long Markdown, and so is not in the catalogue."""
