"""The user's config file. The app reads it and never writes it."""

import math
import os
import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from kimi_tui.config.paths import Paths
from kimi_tui.config.toml import Amount, Count, Seconds, read_table, to_struct
from kimi_tui.config.tools import McpConfig, ToolConfig, check_servers, check_tools
from kimi_tui.core.catalog import EFFORT_ALIASES, EFFORTS, PROVIDERS
from kimi_tui.core.errors import UsageError
from kimi_tui.core.formats import use_currency
from kimi_tui.core.language import phrase
from kimi_tui.core.settings import (
    MOST_DOLLARS,
    error_in,
    one_of,
    parse_base_url,
    parse_effort,
    parse_max_tokens,
    parse_ttl,
)
from kimi_tui.core.usage import Prices

Period = Literal["day", "month"]
PERIODS: tuple[Period, ...] = ("day", "month")
Dollars = Annotated[float, Meta(ge=0, le=MOST_DOLLARS)]
_OWN_FIELDS = ("model", "messages", "stream", "tools", "tool_choice")


class Budget(Struct, frozen=True):
    """Spending limits in USD.

    None means no limit. With 0, the user is asked before every request that has a price.
    """

    sums: ClassVar[tuple[str, ...]] = PERIODS

    day: Dollars | None = None
    month: Dollars | None = None

    @property
    def limits(self) -> dict[Period, float]:
        given = ((period, getattr(self, period)) for period in PERIODS)
        return {period: limit for period, limit in given if limit is not None}


class ProviderConfig(Struct, frozen=True):
    base_url: str = ""
    fallback_url: str = ""
    api_key_env: str = ""
    api_key_command: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    cache: bool | None = None
    limit_field: str = ""
    headers: dict[str, str] = {}

    read_base_url = staticmethod(parse_base_url)
    read_fallback_url = staticmethod(parse_base_url)
    read_api_key_env = staticmethod(str.strip)

    @staticmethod
    def read_limit_field(word: str) -> str:
        return one_of(word, ("max_tokens", "max_completion_tokens"))

    @staticmethod
    def read_headers(headers: dict[str, str]) -> dict[str, str]:
        expanded = {name: os.path.expandvars(value).strip() for name, value in headers.items()}
        for name, value in expanded.items():
            if not re.fullmatch(r"[A-Za-z0-9_.-]+", name) or not value.isprintable():
                raise UsageError(
                    phrase('"{name}" needs a name such as X-Title and a one-line value.', name=name)
                )
        return expanded


class ModelConfig(Struct, frozen=True):
    sums: ClassVar[tuple[str, ...]] = tuple(f"{item}_price" for item in Prices.__struct_fields__)

    context_window: Count | None = None
    efforts: tuple[str, ...] | None = None
    input_price: Amount | None = None
    cached_price: Amount | None = None
    write_5m_price: Amount | None = None
    write_1h_price: Amount | None = None
    output_price: Amount | None = None
    extra_body: dict[str, Any] = {}

    @staticmethod
    def read_efforts(words: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(word.strip() for word in words if word.strip()))

    @staticmethod
    def read_extra_body(fields: dict[str, Any]) -> dict[str, Any]:
        for name in _OWN_FIELDS:
            if name in fields:
                raise UsageError(
                    phrase("{name} is set by kimi-tui itself. Remove it here.", name=name)
                )
        return fields


class Config(Struct, frozen=True):
    sums: ClassVar[tuple[str, ...]] = ("confirm_cost", "max_cost")

    provider: str = ""
    model: str = ""
    effort: str = ""
    system: str = ""
    max_tokens: int | None = None
    cache_ttl: str = "5m"
    search: bool = False
    stream: bool = True
    source_note: bool = True
    theme: str = ""
    language: Literal["auto", "en", "zh"] = "auto"
    reasoning_panel: bool | None = None
    maths: str = "drawn"
    notify: str = "bell"
    notify_after: Amount = 10
    confirm_cost: Amount = 0.5
    max_cost: Dollars | None = None
    budget: Budget = Budget()
    keep_warm: bool = False
    fetch_prices: bool = True
    currency: str = ""  # if empty, sums are shown in the provider's currency
    currency_rate: float | None = None
    max_rounds: Count = 25
    timeout: Seconds = 900
    retry_delay: Amount = 1
    mcp_wait: Amount = 10
    mcp_config: str = ""
    providers: dict[str, ProviderConfig] = {}
    models: dict[str, ModelConfig] = {}
    keys: dict[str, str | tuple[str, ...]] = {}
    tools: dict[str, ToolConfig] = {}
    mcp: dict[str, McpConfig] = {}

    read_model = staticmethod(str.strip)
    read_max_tokens = staticmethod(parse_max_tokens)
    read_cache_ttl = staticmethod(parse_ttl)
    read_tools = staticmethod(check_tools)
    read_mcp = staticmethod(check_servers)

    @property
    def listed_efforts(self) -> list[str]:
        return [effort for table in self.models.values() for effort in table.efforts or ()]

    @staticmethod
    def read_max_cost(dollars: float) -> float:
        if not dollars:
            raise UsageError(
                phrase(
                    "With 0, nothing could be sent. Give a larger sum, or remove it for no limit."
                )
            )
        return dollars

    @staticmethod
    def read_currency(word: str) -> str:
        if not re.fullmatch(r"[A-Za-z]{3}", word.strip()):
            raise UsageError(
                phrase('"{word}" is not a three-letter code such as USD or CNY.', word=word)
            )
        return word.strip().upper()

    @staticmethod
    def read_currency_rate(rate: float) -> float:
        if not 0 < rate < math.inf:
            raise UsageError(
                phrase(
                    "it must be above 0. Give the amount of the currency that makes one US dollar."
                )
            )
        return rate

    @staticmethod
    def read_maths(word: str) -> str:
        return one_of(word, ("drawn", "source"))

    @staticmethod
    def read_notify(word: str) -> str:
        return one_of(word, ("bell", "desktop", "off"))

    @staticmethod
    def read_providers(tables: dict[str, ProviderConfig]) -> dict[str, ProviderConfig]:
        named = {name.strip().lower(): table for name, table in tables.items()}
        for name, table in named.items():
            if name not in PROVIDERS and not table.base_url:
                raise UsageError(phrase("[providers.{name}] needs a base_url.", name=name))
        return named


def load_config(paths: Paths) -> Config:
    """Read and check the config file, and set the currency in which sums are shown."""
    path = paths.config_file
    table = read_table(path) if paths.config_named or path.exists() else {}
    _use_currency_in(table, path)  # first, since the other sums may be written in it
    config = to_struct(table, path, Config)
    try:
        return replace(config, effort=_default_effort(config))
    except UsageError as error:
        raise error_in(f"{path}: effort", error) from None


def _use_currency_in(table: dict[str, Any], path: Path) -> None:
    given = {key: value for key, value in table.items() if key.startswith("currency")}
    config = to_struct(given, path, Config) if given else Config()
    if config.currency not in ("", "USD", "CNY") and config.currency_rate is None:
        raise UsageError(
            phrase(
                "{path}: currency_rate is missing. Add it: how many {currency} make one US dollar.",
                path=path,
                currency=config.currency,
            )
        )
    use_currency(config.currency, config.currency_rate)


def _default_effort(config: Config) -> str:
    """The config's default effort, checked and normalized.

    An effort that a configured model lists stays as written. Any other is mapped to one of Kimi's
    three.
    """
    if not config.effort:
        return ""
    listed = config.listed_efforts
    effort = parse_effort(config.effort, dict.fromkeys((*EFFORTS, *listed)))
    return effort if effort in listed else EFFORT_ALIASES.get(effort, effort)
