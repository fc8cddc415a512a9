"""Markdown to styled rows, and a window onto them."""
