"""Brings the Chinese catalogue up to date with the source, and compiles it.

Run `make translations`, fill in the empty entries of the .po file, and run it again.
"""

import contextlib
import io
import sys
from pathlib import Path

from babel.messages import Catalog, extract, mofile, pofile

PACKAGE = Path(__file__).parent.parent / "kimi_tui"
COMPILED = PACKAGE / "locale" / "zh_CN" / "LC_MESSAGES" / "kimi_tui.mo"
EDITABLE = COMPILED.with_suffix(".po")
_KEYWORDS = {"tr": None, "phrase": None, "tr_n": (1, 2), "phrase_n": (1, 2)}


def in_source():
    """Each message's id, or its singular and plural, with the file that it stands in."""
    for path in sorted(PACKAGE.rglob("*.py")):
        if b"core.language" in (code := path.read_bytes()):
            # Babel warns of every f-string that is a field's value, which is harmless.
            with contextlib.redirect_stderr(io.StringIO()):
                found = list(extract.extract("python", io.BytesIO(code), _KEYWORDS))
            for _, message, _, _ in found:
                yield message, path.relative_to(PACKAGE).as_posix()


def stored():
    with EDITABLE.open("rb") as file:
        return pofile.read_po(file)


def updated(old):
    """The source's messages, with the translations that `old` has for them."""
    new = Catalog(
        locale="zh_CN",
        project="kimi-tui",
        header_comment="# Simplified Chinese for kimi-tui. The translation was made by a model.",
        creation_date=old.creation_date,
        revision_date=old.creation_date,
        fuzzy=False,
    )
    for message, place in in_source():
        known = old.get(message)
        is_same = known is not None and known.id == message  # it may have gained a plural
        new.add(message, known.string if is_same else None, locations=[(place, None)])
    return new


def compiled(catalogue):
    data = io.BytesIO()
    mofile.write_mo(data, catalogue)
    return data.getvalue()


def write(catalogue):
    text = io.BytesIO()
    pofile.write_po(text, catalogue, width=100)
    # Babel fills in placeholders for a translator's name and address, which there are not.
    unused = (b'"Report-Msgid-Bugs-To', b'"Last-Translator', b'"Language-Team')
    lines = text.getvalue().splitlines(keepends=True)
    EDITABLE.write_bytes(b"".join(line for line in lines if not line.startswith(unused)))
    COMPILED.write_bytes(compiled(stored()))


if __name__ == "__main__":
    write(catalogue := updated(stored()))
    empty = [message for message in catalogue if message.id and not any(message.string or "")]
    print(f"{len(empty)} of {len(catalogue)} messages have no translation.")
    sys.exit(1 if empty else 0)
