"""Turning Markdown into styled rows, and scrolling through them."""
