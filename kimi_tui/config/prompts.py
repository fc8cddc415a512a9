"""Saved prompts, filled in with what follows their name."""

from pathlib import Path

from kimi_tui.config.named_files import find_named, read_text
from kimi_tui.core.errors import UsageError

PLACE = "$ARGUMENTS"


def filled_prompt(folder: Path, name: str, arguments: str, *, has_material: bool) -> str:
    """Arguments with no place for them go last. Attachments can stand for them."""
    text = read_text(find_named(folder, name, "prompt"))
    if PLACE not in text:
        return "\n\n".join(filter(None, (text, arguments)))
    if not (arguments or has_material):
        raise UsageError(f"The prompt {name} has a place for {PLACE}. Give them after its name.")
    return text.replace(PLACE, arguments).strip()
