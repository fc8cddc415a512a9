"""The `mcpServers` JSON that other MCP clients read."""

import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from kimi_tui.config.tools import McpConfig, McpConfigInFolder, expand
from kimi_tui.core.errors import UsageError
from kimi_tui.core.language import phrase
from kimi_tui.core.settings import parse_url
from kimi_tui.core.text import parse_json, read_unicode

_MAX_BYTES = 32 << 20  # some clients keep their history in the same file

# Both patterns match strings too, so that what only looks like a comment inside one is kept.
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_COMMENT = re.compile(rf"(?s)({_STRING})|//[^\r\n]*|/\*.*?(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(rf"(?s)({_STRING}|[{{\[]\s*+,)|,(?=\s*+[}}\]])")


class _Entry(Struct, rename="camel"):
    """One server's entry in the file.

    The other client's approvals and time limits are not read, since their meaning and units differ
    from ours.
    """

    command: str = ""
    args: list[str | int | float] | None = None
    env: dict[str, str | int | float | bool] | None = None
    cwd: str | None = None
    url: str = ""
    server_url: str = ""
    http_url: str = ""
    headers: dict[str, str] | None = None
    disabled: bool = False
    enabled: bool = True


def read_mcp_file(path: Path) -> tuple[dict[str, McpConfig], list[str]]:
    """The servers, and a sentence for each entry that cannot be used."""
    try:
        document = parse_json(_plain_json(read_unicode(path, _MAX_BYTES)))
    except ValueError as error:
        raise UsageError(
            phrase(
                "{path} is not valid JSON: {reason}. Correct it and start kimi-tui again.",
                path=path,
                reason=error,
            )
        ) from None
    entries = None
    if isinstance(document, dict):
        entries = document.get("mcpServers", document.get("servers"))  # the second is VS Code's
    if not isinstance(entries, dict):
        raise UsageError(
            phrase('{path} has no "mcpServers" object. Name a file that has one.', path=path)
        )
    servers = {}
    faults: list[str] = []
    for name, value in entries.items():
        try:
            entry = msgspec.convert(value, _Entry)
            if entry.enabled and not entry.disabled:
                servers[name] = _server(entry)
        except (msgspec.ValidationError, UsageError) as error:
            reason = error if isinstance(error, UsageError) else _wrong_type(error)
            faults.append(
                phrase(
                    "MCP server {name} in {path} is left out: {reason}",
                    name=name,
                    path=path,
                    reason=reason,
                )
            )
    return servers, faults


def _wrong_type(error: msgspec.ValidationError) -> str:
    return phrase("one of its values has the wrong type ({reason}).", reason=error)


def _plain_json(text: str) -> str:
    """Replace comments and trailing commas with spaces, so errors keep their line and column."""
    for pattern in (_COMMENT, _TRAILING_COMMA):
        text = pattern.sub(lambda match: match[1] or re.sub(".", " ", match[0]), text)
    return text


def _server(entry: _Entry) -> McpConfig:
    url = entry.url or entry.server_url or entry.http_url
    if bool(entry.command) == bool(url):
        raise UsageError(phrase("it needs either a command or a url."))
    if url:
        return McpConfig(url=parse_url(expand(url)), headers=entry.headers or {})
    # Unset variables are left as written, because they may belong to a shell script.
    words = (expand(_text(word), keep_unset=True) for word in (entry.command, *(entry.args or ())))
    env = {name: _text(value) for name, value in (entry.env or {}).items()}
    return McpConfigInFolder(command=tuple(words), env=env, cwd=expand(entry.cwd or ""))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
