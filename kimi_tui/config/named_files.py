"""The Markdown files in one of the config's folders, known by their names: roles and prompts."""

import re
from pathlib import Path
from typing import Literal

from kimi_tui.core.errors import UsageError, nearest
from kimi_tui.core.language import joined, phrase
from kimi_tui.core.text import read_unicode

MAX_BYTES = 8 << 20
_Kind = Literal["role", "prompt"]


def named_files(folder: Path) -> dict[str, Path]:
    """The folder's Markdown files, by name.

    Like commands, names are in lower case, with a hyphen for a space or an underscore.
    """
    paths = sorted(path for path in folder.glob("*.[mM][dD]") if path.name.isprintable())
    return {_plain(path.stem): path for path in paths if not path.name.startswith(".")}


def _plain(name: str) -> str:
    return "-".join(name.lower().replace("_", " ").split())


def find_named(folder: Path, name: str, kind: _Kind) -> Path:
    files = named_files(folder)
    if path := files.get(_plain(name.removesuffix(".md"))):
        return path
    if kind == "role":
        problem = phrase('There is no role "{name}".', name=name)
    else:
        problem = phrase('There is no prompt "{name}".', name=name)
    advice = nearest(name, files) or phrase("Write one as {path}.", path=folder / "NAME.md")
    raise UsageError(joined(" ", [problem, advice]))


def read_text(path: Path) -> str:
    # A file that was converted to Windows line endings twice has two carriage returns.
    return re.sub(r"\r\r?\n|\r", "\n", read_unicode(path, MAX_BYTES)).strip()


PLACE = "$ARGUMENTS"


def filled_prompt(folder: Path, name: str, arguments: str, *, has_material: bool) -> str:
    """The named prompt's text, with `arguments` in place of $ARGUMENTS or else at the end.

    A prompt with $ARGUMENTS needs arguments, unless there are attachments (`has_material`).
    """
    text = read_text(find_named(folder, name, "prompt"))
    if PLACE not in text:
        return "\n\n".join(filter(None, (text, arguments)))
    if not (arguments or has_material):
        raise UsageError(
            phrase(
                "The prompt {name} needs text to put in place of {place}. Type it after the name.",
                name=name,
                place=PLACE,
            )
        )
    return text.replace(PLACE, arguments).strip()
