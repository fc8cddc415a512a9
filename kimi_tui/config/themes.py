"""Theme files: the built-in ones and the user's."""

import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from kimi_tui.config.toml import read_toml
from kimi_tui.core.errors import UsageError, nearest
from kimi_tui.core.language import joined, phrase
from kimi_tui.core.settings import one_of

DEFAULT_THEME = "dark"

_BASIC = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
_TERMINAL_COLOURS = ("default", *_BASIC, *(f"bright_{name}" for name in _BASIC))


def _colour(text: str) -> str:
    colour = text.strip().lower()
    if re.fullmatch("#[0-9a-f]{3}", colour):
        return "#" + "".join(digit * 2 for digit in colour[1:])
    if re.fullmatch("#[0-9a-f]{6}", colour) or colour in _TERMINAL_COLOURS:
        return colour
    hint = "" if colour.startswith("#") else nearest(colour, _TERMINAL_COLOURS)
    problem = phrase('"{text}" is not a colour such as "#7aa2f7" or "blue".', text=text)
    raise UsageError(joined(" ", [problem, hint]))


def _colours(table: dict[str, str], names: str) -> dict[str, str]:
    return {one_of(name, names.split()): _colour(value) for name, value in table.items()}


class Theme(Struct, frozen=True):
    dark: bool = True
    colors: dict[str, str] = {}
    code: dict[str, str] = {}

    @staticmethod
    def read_colors(table: dict[str, str]) -> dict[str, str]:
        names = "background surface border text muted accent selection success warning error"
        return _colours(table, names)

    @staticmethod
    def read_code(table: dict[str, str]) -> dict[str, str]:
        return _colours(table, "keyword string number comment function type operator")


def built_in_folder() -> Path:
    package = Path(__file__).parent.parent
    # A wheel carries the themes inside the package; a checkout keeps them beside it.
    return package / "themes" if (package / "themes").is_dir() else package.parent / "themes"


def theme_files(user_folder: Path) -> dict[str, Path]:
    return {
        path.stem.lower(): path
        for folder in (built_in_folder(), user_folder)
        for path in sorted(folder.glob("*.[tT][oO][mM][lL]"))
    }


def load_theme(path: Path) -> Theme:
    """Load a theme. Colours that it leaves out come from the built-in dark or light theme."""
    theme = read_toml(path, Theme)
    base = read_toml(built_in_folder() / ("dark.toml" if theme.dark else "light.toml"), Theme)
    return replace(theme, colors=base.colors | theme.colors, code=base.code | theme.code)
