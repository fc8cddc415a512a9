"""What the user last picked in the chat, remembered until the config's own value is edited."""

import contextlib
from pathlib import Path

from msgspec import Struct, field

from kimi_tui.config.toml import read_toml, write_toml
from kimi_tui.core.errors import KimiError


class _Pick(Struct):
    value: str
    configured: str


class _State(Struct):
    picks: dict[str, _Pick] = field(default_factory=dict)


class Picks:
    """The stored picks. Errors in reading or writing the state file are ignored."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._state = self._read()

    def _read(self) -> _State:
        try:
            return read_toml(self._path, _State)
        except KimiError:
            return _State()

    def get(self, name: str, configured: str) -> str:
        pick = self._state.picks.get(name)
        if pick and pick.configured != configured:
            self._save(name, None)  # forget it, or undoing the config edit would bring it back
            return configured
        return pick.value if pick else configured

    def set(self, name: str, value: str, configured: str) -> None:
        self._save(name, _Pick(value, configured))

    def _save(self, name: str, pick: _Pick | None) -> None:
        self._state = self._read()  # another window may have picked something since
        self._state.picks.pop(name, None)
        if pick:
            self._state.picks[name] = pick
        with contextlib.suppress(KimiError):
            write_toml(self._path, self._state, sync=False)
