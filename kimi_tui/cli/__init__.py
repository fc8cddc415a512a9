"""Arguments, wiring and the commands that run without a screen."""

from typing import Any

Args = dict[str, Any]  # the options that were given on the command line
