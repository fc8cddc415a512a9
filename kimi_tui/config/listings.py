"""A cache of each server's list of models, so that servers are not asked at every start."""

import contextlib
import hashlib
import time
from pathlib import Path

import msgspec
from msgspec import Struct

from kimi_tui.core.files import write_private

FRESH_SECONDS = 24 * 3600


class _Listing(Struct):
    time: float
    windows: dict[str, int]


def _key(base_url: str) -> str:
    """The cache key for a URL. It is a hash, because a URL may hold a secret in its query."""
    return hashlib.sha256(base_url.encode()).hexdigest()[:16]


class Listings:
    """The cached lists of models, by server. Errors in reading or writing the file are ignored."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._by_address = self._read()

    def _read(self) -> dict[str, _Listing]:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=dict[str, _Listing])
        except (OSError, ValueError):
            return {}

    def is_fresh(self, base_url: str) -> bool:
        listing = self._by_address.get(_key(base_url))
        return listing is not None and 0 <= time.time() - listing.time < FRESH_SECONDS

    def windows(self, base_url: str) -> dict[str, int]:
        """Each model's context window by name, with 0 where the server gave none."""
        listing = self._by_address.get(_key(base_url))
        return listing.windows if listing else {}

    def remember(self, base_url: str, windows: dict[str, int]) -> None:
        self._save(base_url, _Listing(time.time(), windows))

    def forget(self, base_url: str) -> None:
        if _key(base_url) in self._by_address:
            self._save(base_url, _Listing(0, {}))

    def _save(self, base_url: str, listing: _Listing) -> None:
        self._by_address |= self._read()  # another window may have asked another server
        self._by_address[_key(base_url)] = listing
        with contextlib.suppress(OSError):
            write_private(self._path, msgspec.json.encode(self._by_address), sync=False)
