"""Documents as Markdown, one module for each format."""
