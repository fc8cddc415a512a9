"""Replaces names inside Textual's modules, where Textual has no public setting."""

from types import ModuleType


def replace_in(module: ModuleType, **replacements: object) -> None:
    """Set names in a module, after checking that they exist.

    Without the check, setting a name that Textual has renamed would silently do nothing.
    """
    for name in replacements:
        assert name in vars(module), (
            f"This version of Textual has no {module.__name__}.{name}. "
            "Reinstall kimi-tui to get the version that it needs."
        )
    vars(module).update(replacements)
