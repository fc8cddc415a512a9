"""Where each price comes from, and bringing the published ones up to date."""

import asyncio
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from kimi_tui.chat.workspace import Workspace
from kimi_tui.config.price_book import SEARCH, Rates
from kimi_tui.core.catalog import PRICES_AS_OF, Provider, listed_model
from kimi_tui.core.errors import KimiError
from kimi_tui.core.figures import day_of

Source = Literal["config", "published", "derived", "built-in"]


class Price(Struct, frozen=True):
    """`item` is a name in `Prices`, or SEARCH, which has no model."""

    provider: str
    model: str
    item: str
    usd: float
    source: Source
    date: str


class Update(Struct):
    """The models that have no published prices, and why those of others could not be had."""

    unlisted: list[str]
    faults: dict[str, str]


async def update(workspace: Workspace, provider: Provider, also: Iterable[str] = ()) -> Update:
    """Fetch the prices of the provider's models, and of these. A failure changes nothing."""
    from kimi_tui.api.price_list import fetch_rates

    book = workspace.price_book
    result = Update([], {})
    fetched: dict[str, Rates] = {}
    names = dict.fromkeys([*provider.model_names, *book.published(provider), *also])

    async def fetch(name: str) -> None:
        try:
            if rates := await fetch_rates(provider.prices_url, listed_model(provider, name)):
                fetched[name] = rates
            else:
                result.unlisted.append(name)
        except KimiError as error:
            result.faults[name] = str(error)

    await asyncio.gather(*map(fetch, filter(None, names)))
    try:
        if fetched:
            book.remember(provider, fetched)
    except OSError as error:
        result.faults |= dict.fromkeys(fetched, f"they cannot be saved ({error.strerror})")
    return result


def prices_at(workspace: Workspace, provider: Provider, also: Iterable[str] = ()) -> list[Price]:
    """Those in force for the provider's models, for these, and for a search."""
    book = workspace.price_book
    names = dict.fromkeys([*provider.model_names, *book.published(provider), *also])
    prices = [price for name in names for price in _of_model(workspace, provider, name)]
    if (fee := book.search_fee(provider)) is not None:
        page = book.search_page(provider)
        source: Source = "published" if page else "built-in"
        date = day_of(page.time) if page else PRICES_AS_OF
        prices.append(Price(provider.name, "", SEARCH, fee, source, date))
    return prices


def _of_model(workspace: Workspace, provider: Provider, name: str) -> Iterator[Price]:
    prices = workspace.model(provider, name).prices
    for item, usd in (asdict(prices) if prices else {}).items():
        yield Price(provider.name, name, item, usd, *_origin(workspace, provider, name, item))


def _origin(workspace: Workspace, provider: Provider, name: str, item: str) -> tuple[Source, str]:
    book, built_in = workspace.price_book, listed_model(provider, name)
    configured = getattr(workspace.config.models.get(name), f"{item}_price", None)
    if configured is not None or book.applied(provider, built_in).prices is None:
        return "config", day_of(workspace.paths.config_file.stat().st_mtime)
    page = book.published(provider).get(name)
    if page and item in page.rates:
        return "published", day_of(page.time)
    if page and "input" in page.rates and item != "output":
        return "derived", day_of(page.time)
    return "built-in", PRICES_AS_OF
