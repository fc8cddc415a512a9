"""The config's tables of tools and of MCP servers."""

import json
import os
import re
from typing import Annotated, Any

from msgspec import Meta, Struct

from kimi_tui.config.toml import Count, Seconds
from kimi_tui.core.errors import UsageError
from kimi_tui.core.language import phrase
from kimi_tui.core.settings import parse_url
from kimi_tui.core.text import parse_json

Command = Annotated[tuple[str, ...], Meta(min_length=1)]

TOOL_NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_-]{0,127}")
_VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^}]*))?\}")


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
            raise UsageError(phrase("it is not JSON: {reason}.", reason=error)) from None
        if not isinstance(schema, dict) or schema.get("type", "object") != "object":
            raise UsageError(phrase('it must be a JSON Schema with type = "object".'))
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


class McpConfigInFolder(McpConfig, frozen=True):
    """A server from an `mcpServers` file, which can also give a working folder."""

    cwd: str = ""


def expand(text: str, *, keep_unset: bool = False) -> str:
    """Fill in `${NAME}`, `${NAME:-default}` and `${env:NAME}` from the environment."""

    def value(match: re.Match[str]) -> str:
        name, default = match["name"], match["default"]
        if default is not None:
            return os.environ.get(name) or default
        if name not in os.environ and not keep_unset:
            raise UsageError(
                phrase(
                    "the environment variable {name} is not set. Set it and start again.", name=name
                )
            )
        return os.environ.get(name, match[0])

    return _VARIABLE.sub(value, text)


def with_variables(table: dict[str, str]) -> dict[str, str]:
    return {name: expand(text) for name, text in table.items()}


def check_tools(tables: dict[str, ToolConfig]) -> dict[str, ToolConfig]:
    for name in tables:
        if not TOOL_NAME.fullmatch(name):
            raise UsageError(
                phrase('"{name}" must be letters, digits, _ and -, with a letter first.', name=name)
            )
    return tables


def check_servers(tables: dict[str, McpConfig]) -> dict[str, McpConfig]:
    for name, table in tables.items():
        if bool(table.command) == bool(table.url):
            raise UsageError(phrase("[mcp.{name}] needs either a command or a url.", name=name))
    return tables
