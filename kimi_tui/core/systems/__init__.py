"""Whatever differs between operating systems, so that no other code needs to ask where it runs.

`system` is one of two modules that offer the same names. mypy runs once for each system, and so
finds a name that one of them lacks. Both import heavy modules only where they use them, because
every command loads this package.
"""

import sys

if sys.platform == "win32":
    from kimi_tui.core.systems import windows as system
else:
    from kimi_tui.core.systems import posix as system

__all__ = ["system"]
