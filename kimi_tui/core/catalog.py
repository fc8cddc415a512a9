"""What each provider and model accepts, as data."""

import re
from functools import lru_cache
from typing import Any, Literal
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import astuple, replace

from kimi_tui.core.formats import rate_of
from kimi_tui.core.language import phrase
from kimi_tui.core.usage import Prices

EFFORTS = ("low", "high", "max")
EFFORT_ALIASES = {"medium": "high", "xhigh": "max", "minimal": "low", "none": "low"}
# Every effort that servers are known to take, from the least to the most.
EFFORT_SCALE = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
TTL_SECONDS = {"5m": 300, "1h": 3600}
KIMI_WINDOW = 1_048_576
KIMI_OUTPUT_LIMIT = 131_072  # the output limit that the server assumes if a request sets none
PRICES_AS_OF = "2026-12"
DEFAULT_PROVIDER = "evolink"


class Model(Struct, frozen=True):
    name: str
    window: int | None = None
    efforts: tuple[str, ...] = ()
    prices: Prices | None = None
    chooses_ttl: bool = False
    always_reasons: bool = False
    extra_body: dict[str, Any] | None = None

    @property
    def is_kimi(self) -> bool:
        return "kimi" in self.name.lower()


class Provider(Struct, frozen=True):
    name: str
    label: str
    base_url: str = ""
    fallback_url: str = ""
    needs_key: bool = False
    key_env: str = ""
    key_command: tuple[str, ...] = ()
    key_page: str = ""
    default_model: str = ""
    models: tuple[Model, ...] = ()
    # The field for the output limit; every server knows this old name, and many ignore the new.
    limit_field: str = "max_tokens"
    caches: bool = False
    takes_cache_key: bool = False
    takes_named_tool_choice: bool = True
    takes_partial: bool = False  # it can continue an assistant message marked `partial`
    strict_schemas: bool = False  # it refuses a schema outside Moonshot's dialect
    # It needs reasoning in a field of that name, and on every message with tool calls.
    needs_reasoning_content: bool = False
    search: Literal["builtin", "endpoint", ""] = ""  # "endpoint" can fetch a page as well
    search_price: float | None = None  # USD per call
    prices_url: str = ""  # where it publishes a model's prices, with {model} for the name
    balance: Literal["credits", "money", ""] = ""
    currency: str = "USD"  # the currency of its price list and its balance
    headers: tuple[tuple[str, str], ...] = ()

    @property
    def model_names(self) -> list[str]:
        return [model.name for model in self.models]

    def find_model(self, word: str) -> str:
        """The listed model that `word` names, ignoring case and a missing "kimi-", or ""."""
        names, meant = self.model_names, word.strip().lower()
        alike = (name for name in names if meant in (name.lower(), short_name(name.lower())))
        return word if word in names else next(alike, "")


def _kimi(name: str, prices: Prices) -> Model:
    return Model(name, KIMI_WINDOW, EFFORTS, prices, chooses_ttl=True, always_reasons=True)


_PRO = _kimi("kimi-k3.1-pro", Prices(2, 0.2, 2, 4, 10))
_HIGHSPEED = _kimi("kimi-k3.1-pro-highspeed", Prices(4, 0.2, 4, 8, 20))
_K3 = _kimi("kimi-k3", Prices(3, 0.3, 3, 6, 15))

# Moonshot China's own list, in yuan. The prices of a cache write, and all those of the high-speed
# model, are not known, so they keep the proportions that they have in dollars.
_YUAN_PRICES = {
    _PRO.name: Prices(13, 1.3, 13, 26, 68),
    _HIGHSPEED.name: Prices(26, 1.3, 26, 52, 136),
    _K3.name: Prices(20, 2, 20, 40, 100),
}

_EVOLINK = Provider(
    "evolink",
    "EvoLink",
    "https://direct.evolink.ai/v1",
    "https://api.evolink.ai/v1",
    needs_key=True,
    key_env="EVOLINK_API_KEY",
    key_page="https://evolink.ai/dashboard/keys",
    default_model=_PRO.name,
    models=(_PRO, _HIGHSPEED, replace(_K3, efforts=("max",), chooses_ttl=False)),
    limit_field="max_completion_tokens",
    caches=True,
    strict_schemas=True,
    needs_reasoning_content=True,
    search="builtin",
    search_price=0.005,
    prices_url="https://api.evolink.ai/v1/catalog/models/{model}/pricing-rules?view=full",
    balance="credits",
)
_MOONSHOT = Provider(
    "moonshot",
    phrase("Moonshot"),
    "https://api.moonshot.ai/v1",
    needs_key=True,
    key_env="MOONSHOT_API_KEY",
    key_page="https://platform.kimi.ai",
    default_model=_PRO.name,
    models=(_PRO, _HIGHSPEED, _K3),
    limit_field="max_completion_tokens",
    caches=True,
    takes_cache_key=True,
    takes_named_tool_choice=False,
    takes_partial=True,
    strict_schemas=True,
    needs_reasoning_content=True,
    search="endpoint",
    search_price=0.003,
    balance="money",
)
_MOONSHOT_CN = replace(
    _MOONSHOT,
    name="moonshot-cn",
    label=phrase("Moonshot China"),
    base_url="https://api.moonshot.cn/v1",
    key_env="MOONSHOT_CN_API_KEY",  # neither service takes the other's keys
    key_page="https://platform.kimi.com",
    currency="CNY",
)
PROVIDERS = {
    provider.name: provider
    for provider in (_EVOLINK, _MOONSHOT, _MOONSHOT_CN, Provider("local", phrase("Local server")))
}
DEMO = replace(
    _MOONSHOT,
    name="demo",
    label=phrase("Demo"),
    base_url="http://demo.invalid/v1",
    needs_key=False,
    key_env="",
    key_page="",
)


def at_address(provider: Provider, base_url: str) -> Provider:
    """A copy of the provider that uses another base URL.

    If the URL's host belongs to a built-in provider, the copy takes that provider's currency.
    """
    host = urlsplit(base_url).hostname
    owner = next((p for p in PROVIDERS.values() if urlsplit(p.base_url).hostname == host), provider)
    # A user who goes through a gateway may not want any request to reach the provider directly.
    own = [urlsplit(url).netloc for url in (provider.base_url, provider.fallback_url)]
    prices_url = provider.prices_url if urlsplit(base_url).netloc in own else ""
    return replace(
        provider, base_url=base_url, fallback_url="", currency=owner.currency, prices_url=prices_url
    )


@lru_cache(64)
def plain_name(model: str) -> str:
    """A model's name without the vendor, tag or date that servers add to it."""
    name = model.lower().rpartition("/")[2].partition(":")[0]
    return re.sub(r"-(\d{4}-\d\d-\d\d|\d{4}|\d{6}|\d{8}|latest)$", "", name)


def unlisted_model(name: str) -> Model:
    """A model that its provider does not list.

    A known Kimi model keeps its context window and efforts. It gets no prices, because each seller
    sets its own.
    """
    for model in _MOONSHOT.models:
        if model.name == plain_name(name):
            return Model(name, model.window, model.efforts)
    return Model(name)


def listed_model(provider: Provider, name: str) -> Model:
    """The model as it is built in, before fetched prices or settings apply. Prices are in USD."""
    model = next((m for m in provider.models if m.name == name), None) or unlisted_model(name)
    if provider.currency == "CNY" and (yuan := _YUAN_PRICES.get(name)):
        return replace(model, prices=Prices(*(each / rate_of("CNY") for each in astuple(yuan))))
    return model


def short_name(model: str) -> str:
    return model.removeprefix("kimi-")
