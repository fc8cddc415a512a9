"""Applying a reply's diff to the project."""
