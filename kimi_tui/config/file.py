"""The user's config file. The app reads it and never writes it."""

import json
import re
from typing import Annotated, Any

from msgspec import Meta, Struct

from kimi_tui.config.paths import Paths
from kimi_tui.config.toml import read_toml
from kimi_tui.core.catalog import PROVIDERS
from kimi_tui.core.errors import UsageError
from kimi_tui.core.settings import (
    one_of,
    parse_base_url,
    parse_effort,
    parse_max_tokens,
    parse_ttl,
    parse_url,
)
from kimi_tui.core.text import parse_json

Amount = Annotated[float, Meta(ge=0)]
Seconds = Annotated[float, Meta(gt=0, le=86400)]
Count = Annotated[int, Meta(ge=1)]
Command = Annotated[tuple[str, ...], Meta(min_length=1)]

TOOL_NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_-]{0,127}")


class ProviderConfig(Struct, frozen=True):
    base_url: str = ""
    fallback_url: str = ""
    api_key_env: str = ""
    api_key_command: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    cache: bool | None = None
    limit_field: str = ""

    read_base_url = staticmethod(parse_base_url)
    read_fallback_url = staticmethod(parse_base_url)
    read_api_key_env = staticmethod(str.strip)

    @staticmethod
    def read_limit_field(word: str) -> str:
        return one_of(word, ("max_tokens", "max_completion_tokens"))


class ModelConfig(Struct, frozen=True):
    context_window: Count | None = None
    efforts: tuple[str, ...] | None = None
    input_price: Amount | None = None
    cached_price: Amount | None = None
    write_5m_price: Amount | None = None
    write_1h_price: Amount | None = None
    output_price: Amount | None = None

    @staticmethod
    def read_efforts(words: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(parse_effort, words)))


class ToolConfig(Struct, frozen=True):
    description: str
    command: Command
    parameters: Any = None
    trusted: bool = False
    timeout: Seconds = 60
    max_output: Count = 100_000

    @staticmethod
    def read_parameters(schema: Any) -> Any:
        """The schema as a TOML table or as a string of JSON."""
        try:
            schema = parse_json(schema if isinstance(schema, str) else json.dumps(schema))
        except (ValueError, TypeError) as error:
            raise UsageError(f"it is not JSON: {error}.") from None
        if not isinstance(schema, dict) or schema.get("type", "object") != "object":
            raise UsageError('it must be a JSON Schema with type = "object".')
        return schema


class McpConfig(Struct, frozen=True):
    command: tuple[str, ...] = ()
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}
    trusted: bool | tuple[str, ...] = False
    timeout: Seconds = 60
    max_output: Count = 100_000

    read_url = staticmethod(parse_url)


class Config(Struct, frozen=True):
    provider: str = ""
    model: str = ""
    effort: str = ""
    system: str = ""
    max_tokens: int | None = None
    cache_ttl: str = "5m"
    search: bool = False
    stream: bool = True
    theme: str = ""
    reasoning_panel: bool | None = None
    notify: str = "bell"
    notify_after: Amount = 10
    confirm_cost: Amount = 0.5
    max_rounds: Count = 25
    timeout: Seconds = 900
    retry_delay: Amount = 1
    mcp_wait: Amount = 10
    providers: dict[str, ProviderConfig] = {}
    models: dict[str, ModelConfig] = {}
    keys: dict[str, str | tuple[str, ...]] = {}
    tools: dict[str, ToolConfig] = {}
    mcp: dict[str, McpConfig] = {}

    read_model = staticmethod(str.strip)
    read_effort = staticmethod(parse_effort)
    read_max_tokens = staticmethod(parse_max_tokens)
    read_cache_ttl = staticmethod(parse_ttl)

    @staticmethod
    def read_notify(word: str) -> str:
        return one_of(word, ("bell", "desktop", "off"))

    @staticmethod
    def read_providers(tables: dict[str, ProviderConfig]) -> dict[str, ProviderConfig]:
        named = {name.strip().lower(): table for name, table in tables.items()}
        for name, table in named.items():
            if name not in PROVIDERS and not table.base_url:
                raise UsageError(f"[providers.{name}] needs a base_url.")
        return named

    @staticmethod
    def read_tools(tables: dict[str, ToolConfig]) -> dict[str, ToolConfig]:
        for name in tables:
            if not TOOL_NAME.fullmatch(name):
                raise UsageError(f'"{name}" must be letters, digits, _ and -, with a letter first.')
        return tables

    @staticmethod
    def read_mcp(tables: dict[str, McpConfig]) -> dict[str, McpConfig]:
        for name, table in tables.items():
            if bool(table.command) == bool(table.url):
                raise UsageError(f"[mcp.{name}] needs either a command or a url.")
        return tables


def load_config(paths: Paths) -> Config:
    if not paths.config_named and not paths.config_file.exists():
        return Config()
    return read_toml(paths.config_file, Config)
