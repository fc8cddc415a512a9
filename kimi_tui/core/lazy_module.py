"""Modules that are imported when first used. Each costs half a millisecond of the launch.

Import the real one under TYPE_CHECKING, so that mypy and import-linter still see it.
"""

import importlib
from typing import Any


class _Lazy:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(importlib.import_module(self._name), attribute)


def lazy_modules(package: str, names: str) -> list[Any]:
    return [_Lazy(f"{package}.{name}") for name in names.split()]
