"""Chooses the interface's language: from /language, else the config, else the system.

The full-screen chat chooses after it has loaded its config. The other commands read the setting
from the files before they start.
"""

import contextlib
import io
from pathlib import Path
from typing import Any

from kimi_tui.cli import Args
from kimi_tui.core.language import use_language
from kimi_tui.core.systems import system

_CHOICES = ("auto", "en", "zh")


def use_choice(choice: object) -> None:
    use_language("zh" if choice == "zh" else "en" if choice == "en" else system.system_language())


def use_saved_choice(config: str | None, *, demo: bool) -> None:
    """Set the language from the saved choice or the config file.

    This works with a faulty config too, so that the fault is reported in the right language.
    """
    from kimi_tui.config.paths import Paths
    from kimi_tui.config.picks import Picks

    paths = Paths.find(config, demo=demo)
    state_file = paths.data / "state.toml"
    is_default = not (paths.config_named or paths.config_file.exists())
    configured = "auto" if is_default else _value_in(paths.config_file, "language", absent="auto")
    if configured in _CHOICES:
        use_choice(Picks(state_file).get("language", configured))
    else:  # `Picks.get` would treat the fault as a config edit, and drop the saved choice
        use_choice(_value_in(state_file, "picks", "language", "value"))


def _value_in(path: Path, *keys: str, absent: object = None) -> Any:
    """The value at `keys` in a TOML file, or `absent`. None if the file cannot be read.

    A pipe is not read, because it can be read only once.
    """
    import tomllib

    from kimi_tui.config.toml import MAX_TOML_BYTES
    from kimi_tui.core.errors import KimiError
    from kimi_tui.core.text import read_unicode

    try:
        if not path.is_file():
            return None
        value: Any = tomllib.loads(read_unicode(path, MAX_TOML_BYTES))
    except (KimiError, OSError, ValueError, RecursionError):
        return None
    for key in keys:
        value = value.get(key, absent) if isinstance(value, dict) else absent
    return value


def parse_in_users_language(words: list[str]) -> Args:
    """Parse the arguments, and print any help or error in the user's language.

    The first attempt is silent. The saved language is read only if the parser has something to
    print.
    """
    use_choice("auto")
    if not words:
        return {}
    from kimi_tui.cli.arguments import parse

    if "--version" not in words:
        with (
            contextlib.suppress(SystemExit),
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            return parse(words)
        use_saved_choice(_named_config(words), demo="--demo" in words)
    return parse(words)


def _named_config(words: list[str]) -> str | None:
    named = None
    for word, following in zip(words, [*words[1:], None], strict=False):
        if word == "--config":
            named = following
        elif word.startswith("--config="):
            named = word.partition("=")[2]
    return named
