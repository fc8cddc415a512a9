"""How the terminal reports keys."""

import sys

from textual import _xterm_parser


def tame_keyboard_protocol() -> None:
    """Textual has no public setting for either of these.

    It asks the terminal to encode plain text as escape sequences, and then gives up on any that
    is longer than 32 characters, which garbles a commit from a CJK input method. Asking only for
    unambiguous modifiers keeps shift+enter and lets text arrive as text.
    """
    vars(_xterm_parser)["_MAX_SEQUENCE_SEARCH_THRESHOLD"] = 2048
    if sys.platform != "win32":
        from textual.drivers import linux_driver

        vars(linux_driver).update(KITTY_REPORT_ALL_KEYS=0, KITTY_REPORT_ASSOCIATED_TEXT=0)
