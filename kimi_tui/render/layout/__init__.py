"""Laying blocks out as rows of a given width, and scrolling through them."""
