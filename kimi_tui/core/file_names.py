"""File names that look the same as what is typed, but are stored with other characters.

macOS stores é as e and an accent, and puts a narrow space before the "AM" of a screenshot.
Chinese names often have a full-width space.
"""

import os
import re
import unicodedata

from kimi_tui.core.text import safe


def can_be_shown(name: str) -> bool:
    """Whether the name can be shown unchanged on one line of a menu or a message."""
    return name.isprintable() or (safe(name) == name and not re.search("[\n\t]", name))


def search_form(name: str) -> str:
    """A form that is equal for names that differ only in case, width or how accents are stored."""
    return unicodedata.normalize("NFKD", name).lower()


def as_stored(path: str) -> str:
    """The path with each part spelled as it is on disk. Its parts must be separated by "/"."""
    has_one_form = unicodedata.normalize("NFC", path) == unicodedata.normalize("NFD", path)
    if (has_one_form and " " not in path) or _exists(path):
        return path
    found = ""
    for part in path.split("/"):
        found += _stored_name(found, part) + "/"
    return found.removesuffix("/")


def _stored_name(folder: str, name: str) -> str:
    for form in (name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)):
        if _exists(folder + form):
            return form
    if " " not in name:
        return name
    try:
        names = os.listdir(os.path.expanduser(folder) or ".")
    except (OSError, ValueError):
        return name
    wanted = unicodedata.normalize("NFKD", name)
    alike = [one for one in names if unicodedata.normalize("NFKD", one) == wanted]
    return alike[0] if len(alike) == 1 else name


def _exists(path: str) -> bool:
    return "\0" not in path and os.path.lexists(os.path.expanduser(path))
