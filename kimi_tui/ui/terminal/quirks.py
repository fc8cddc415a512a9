"""What particular terminals cannot do, going by the environment."""

import os
import re

# The keys that Apple's Terminal does not deliver by default. Option types a letter, macOS uses ctrl
# with an arrow to switch desktops, the function keys change the brightness and the volume, and
# enter is sent the same way with any modifier.
_LOST_IN_APPLE_TERMINAL = (
    r".*(alt|super)\+.*|.*\+(up|down|left|right|home|end|pageup|pagedown|enter)|(.*\+)?f\d+"
)


def in_gnu_screen() -> bool:
    """Whether the program runs inside GNU Screen.

    TERM is not enough, because tmux may also set it to "screen". Screen sets STY, even when it runs
    inside tmux.
    """
    named_so = os.environ.get("TERM", "").startswith("screen")
    return "STY" in os.environ or (named_so and "TMUX" not in os.environ)


def _in_apple_terminal() -> bool:
    return os.environ.get("TERM_PROGRAM") == "Apple_Terminal"


def colour_system() -> str:
    """Rich's name for how many colours to use, or "auto" if COLORTERM can be trusted.

    Screen inherits COLORTERM from the terminal round it, and many shell profiles set it
    everywhere. A terminal without true colour reads such a colour as a series of other codes.
    """
    if chosen := os.environ.get("TEXTUAL_COLOR_SYSTEM"):
        return chosen
    if in_gnu_screen() or _in_apple_terminal():
        return "256" if "256color" in os.environ.get("TERM", "") else "standard"
    return "auto"


def joins_emoji() -> bool:
    """Whether the terminal draws a joined emoji as one glyph. xterm and VTE terminals do not."""
    return "VTE_VERSION" not in os.environ and "XTERM_VERSION" not in os.environ


def key_arrives(key: str) -> bool:
    """Whether the terminal sends this key with its default settings."""
    return not (_in_apple_terminal() and re.fullmatch(_LOST_IN_APPLE_TERMINAL, key))
