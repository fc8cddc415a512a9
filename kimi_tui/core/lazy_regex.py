"""Patterns that are compiled when first used. Together they would cost a tenth of the launch."""

import re
from typing import Any, cast


class _Lazy:
    def __init__(self, source: str, flags: int) -> None:
        self.pattern, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        """Each method is kept on the instance, so that later calls do not come here."""
        value = vars(self)[name] = getattr(re.compile(self.pattern, self._flags), name)
        return value


def lazy_regex(source: str, flags: int = 0) -> re.Pattern[str]:
    """Call its own methods: the functions of `re` take only a real pattern."""
    return cast("re.Pattern[str]", _Lazy(source, flags))
