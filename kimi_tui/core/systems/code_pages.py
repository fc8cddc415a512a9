"""Reading what Windows programs print.

Nothing says which encoding a pipe carries. git and Node write UTF-8, cmd.exe writes the console's
code page, and many older programs write the desktop's. One command can mix them line by line.
"""

import re

# Every character of the code pages for European and Middle Eastern languages.
_ALPHABETS = "".join(
    bytes(range(128, 256)).decode(f"cp{page}", "ignore") for page in range(1250, 1259)
)
_ODD_CHARACTER = re.compile(f"(?<![A-Za-z])[^\0-\x7f{_ALPHABETS}]")


def decode_mixed(data: bytes, *, console: str, desktop: str) -> str:
    """Decode each line as UTF-8 if it seems to be, and otherwise with the likelier code page.

    `console` and `desktop` name the codecs of the system's two code pages.
    """
    lines = data.split(b"\n")
    older = {line for line in lines if not line.isascii() and not _is_utf8(line, console)}
    page = _likelier_page(b"\n".join(older), console, desktop)
    return "\n".join(line.decode(page if line in older else "utf-8", "replace") for line in lines)


def _is_mostly_utf8(data: bytes) -> bool:
    """Whether the data is UTF-8 apart from a few bad bytes, such as those where it was cut."""
    text = data.decode(errors="ignore")
    bad_bytes = len(data) - len(text.encode())
    return len(text) - len(text.encode("ascii", "ignore")) >= 4 * bad_bytes


def _is_utf8(line: bytes, console: str) -> bool:
    if not _is_mostly_utf8(line):
        return False
    text = line.decode(errors="ignore")
    # Some Chinese words are valid UTF-8 by chance, but read as rare letters: 目录 as Ŀ¼.
    fits_in_pairs = max(text) < "\u0800" and len(line.decode(console, "replace")) == len(text)
    return not (fits_in_pairs and _ODD_CHARACTER.search(text))


def _likelier_page(data: bytes, console: str, desktop: str) -> str:
    """The code page that decodes the data to more lower-case letters.

    Both pages have the letters of the user's language, but the wrong one turns them into symbols.
    """

    def small_letters(page: str, other: str) -> int:
        shared = data.decode(page, "ignore").encode(other, "ignore").decode(other, "ignore")
        return sum(map(str.islower, re.findall(r"[^\0-\x7f]", shared)))

    is_desktop = small_letters(desktop, console) > small_letters(console, desktop)
    return desktop if is_desktop else console
