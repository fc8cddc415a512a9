"""The prices that providers have published, as they were when last fetched."""

import time
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from kimi_tui.core.catalog import Model, Provider
from kimi_tui.core.files import write_private
from kimi_tui.core.usage import Prices


class Published(Struct, frozen=True):
    """A model's `rates` by the names in `Prices`, and "search" for a call. Any may be absent."""

    time: float
    rates: dict[str, float]


_Pages = dict[str, dict[str, Published]]  # by provider, then by model


class PriceBook:
    """A file that cannot be read is passed over, which leaves the built-in prices."""

    def __init__(self, data_folder: Path) -> None:
        self._path = data_folder / "prices.json"

    @cached_property
    def _pages(self) -> _Pages:
        return self._read()

    def _read(self) -> _Pages:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=_Pages)
        except (OSError, ValueError):
            return {}

    def published(self, provider: Provider, model: str) -> Published | None:
        return self._pages.get(provider.name, {}).get(model)

    def applied(self, provider: Provider, model: Model) -> Model:
        """The model at its published prices, if there are any."""
        page = self.published(provider, model.name)
        if page is None or not {"input", "output"} <= page.rates.keys():
            return model
        plain = page.rates["input"]
        prices = Prices(*(page.rates.get(name, plain) for name in Prices.__struct_fields__))
        return replace(model, prices=prices)

    def search_fee(self, provider: Provider) -> float | None:
        """USD a call: as published, or else as built in."""
        pages = self._pages.get(provider.name, {}).values()
        fees = (page.rates["search"] for page in pages if "search" in page.rates)
        return max(fees, default=provider.search_price)

    def remember(self, provider: Provider, rates: dict[str, dict[str, float]]) -> None:
        """`rates` are by model. Raises OSError if they cannot be saved."""
        pages = self._pages = self._read()  # another window may have fetched since
        for model, listed in rates.items():
            pages.setdefault(provider.name, {})[model] = Published(time.time(), listed)
        write_private(self._path, msgspec.json.encode(pages), sync=False)
