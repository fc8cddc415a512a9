"""The Markdown files in one of the config's folders, known by their names: roles and prompts."""

import re
from pathlib import Path

from kimi_tui.core.errors import UsageError, nearest
from kimi_tui.core.text import read_unicode

MAX_BYTES = 8 << 20


def named_files(folder: Path) -> dict[str, Path]:
    """Names are in lower case, with a hyphen for a space or an underscore, as commands are."""
    paths = sorted(path for path in folder.glob("*.[mM][dD]") if path.name.isprintable())
    return {_plain(path.stem): path for path in paths if not path.name.startswith(".")}


def _plain(name: str) -> str:
    return "-".join(name.lower().replace("_", " ").split())


def find_named(folder: Path, name: str, kind: str) -> Path:
    files = named_files(folder)
    if path := files.get(_plain(name.removesuffix(".md"))):
        return path
    advice = nearest(name, files) or f"Write one as {folder / 'NAME.md'}."
    raise UsageError(f'There is no {kind} "{name}". {advice}')


def read_text(path: Path) -> str:
    # A file that was converted to Windows line endings twice has two carriage returns.
    return re.sub(r"\r\r?\n|\r", "\n", read_unicode(path, MAX_BYTES)).strip()


PLACE = "$ARGUMENTS"


def filled_prompt(folder: Path, name: str, arguments: str, *, has_material: bool) -> str:
    """Arguments with no place for them go last. Attachments can stand for them."""
    text = read_text(find_named(folder, name, "prompt"))
    if PLACE not in text:
        return "\n\n".join(filter(None, (text, arguments)))
    if not (arguments or has_material):
        raise UsageError(f"The prompt {name} has a place for {PLACE}. Give them after its name.")
    return text.replace(PLACE, arguments).strip()
