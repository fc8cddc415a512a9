"""The language that the environment's variables ask for."""

import os
import re

from kimi_tui.core.language import Language

_IN_ORDER = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")


def language_of_variables() -> Language | None:
    """The language that the locale variables ask for, or None if none of them is set.

    As in gettext, the first variable that is set decides, and it may list several languages.
    """
    if not (value := next(filter(None, map(os.environ.get, _IN_ORDER)), "")):
        return None
    for locale in value.lower().split(":"):
        code = re.split("[^a-z]", locale.strip())[0]
        if code == "zh":
            return "zh"
        if code in ("en", "c", "posix"):
            break
    return "en"
