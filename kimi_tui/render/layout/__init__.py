"""Blocks into rows at a width, and a window onto them."""
