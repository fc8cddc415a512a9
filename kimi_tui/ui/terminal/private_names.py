"""Replacing names inside Textual, for what it has no public setting."""

from types import ModuleType


def replace_in(module: ModuleType, **replacements: object) -> None:
    """If Textual renamed one of these, setting it would silently do nothing."""
    for name in replacements:
        assert name in vars(module), (
            f"This version of Textual has no {module.__name__}.{name}. "
            "Reinstall kimi-tui to get the version that it needs."
        )
    vars(module).update(replacements)
