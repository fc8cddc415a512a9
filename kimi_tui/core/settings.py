"""A session's own settings, and the reading of their values as users type them."""

import re
import unicodedata
from collections.abc import Collection
from typing import Any
from urllib.parse import urlsplit, urlunsplit

from msgspec import Struct

from kimi_tui.core.catalog import EFFORT_SCALE, EFFORTS, KIMI_WINDOW, TTL_SECONDS
from kimi_tui.core.errors import UsageError, nearest

CHAT_PATH = "/chat/completions"
MOST_DOLLARS = 1e9


class Settings(Struct, frozen=True):
    """Never an address, a key, an approval or a tool choice: sessions get shared."""

    provider: str = ""
    model: str = ""
    effort: str = "max"
    system: str = ""
    max_tokens: int | None = None
    cache_ttl: str = "5m"
    search: bool = False
    tools_off: tuple[str, ...] = ()
    response_format: dict[str, Any] | None = None
    max_cost: float | None = None  # USD a turn; None leaves it to the config, and 0 is no bound


def one_of(word: str, valid: Collection[str]) -> str:
    """The valid word that was meant, whatever its case and stray spaces."""
    for option in valid:
        if option.lower() == word.strip().lower():
            return option
    listed = f" ({', '.join(valid)})" if len(valid) < 9 else ""
    raise UsageError(f'"{word}" is not one of the choices{listed}. {nearest(word, valid)}')


def parse_effort(word: str, offered: Collection[str] = ()) -> str:
    """An effort of the scale, or one that the model offers. A request sends the closest."""
    for effort in (*offered, *EFFORT_SCALE):
        if effort.lower() == word.strip().lower():
            return effort
    return one_of(word, offered or EFFORTS)


def parse_ttl(word: str) -> str:
    return one_of(word, TTL_SECONDS)


def parse_max_tokens(value: str | int) -> int:
    digits = str(value).strip().replace(",", "").replace("_", "")
    if not (digits.isdecimal() and len(digits) < 9 and 1 <= int(digits) <= KIMI_WINDOW):
        raise UsageError(f'"{value}" is not a whole number from 1 to {KIMI_WINDOW:,}.')
    return int(digits)


def parse_dollars(text: str) -> float:
    """A sum in USD, as in 5, $0.50 or 1,000. A decimal comma is refused, not misread."""
    plain = unicodedata.normalize("NFKC", text).strip().lower()  # for full-width digits
    digits = plain.removeprefix("$").removesuffix("usd").removesuffix("$").strip()
    is_sum = re.fullmatch(r"([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d*)?|\.\d+", digits)
    if not is_sum or float(digits.replace(",", "")) > MOST_DOLLARS:
        raise UsageError(f'"{text}" is not a sum in US dollars, such as 5 or 0.50.')
    return float(digits.replace(",", ""))


def parse_max_cost(text: str) -> float:
    """0 stands for "off"."""
    if text.strip().lower() == "off":
        return 0
    if not (dollars := parse_dollars(text)):
        raise UsageError("A max cost of 0 leaves nothing to send. Give more, or off.")
    return dollars


def parse_url(text: str) -> str:
    url = text.strip()
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable() or " " in url:
        raise UsageError(f'"{text}" is not an address such as http://localhost:8080/v1.')
    return url


def parse_base_url(text: str) -> str:
    """An API address, given with or without `/v1` or a final slash, or as the whole chat address.

    Reading the result again gives the same.
    """
    parts = urlsplit(parse_url(text))
    path = parts.path.rstrip("/")
    if any(folder[:1] == "v" and folder[1:2].isdigit() for folder in path.split("/")):
        path = path.removesuffix(CHAT_PATH)
    elif not path.endswith(CHAT_PATH):
        path += "/v1"
    return urlunsplit(parts._replace(path=path, fragment=""))


def endpoint(base_url: str, path: str) -> str:
    """The address of one endpoint, with any query of the base's after it."""
    parts = urlsplit(base_url)
    return urlunsplit(parts._replace(path=parts.path.removesuffix(CHAT_PATH) + path))


def host_of(url: str) -> str:
    """The server that an address leads to: its name, and its port if that is not the usual one."""
    parts = urlsplit(url)
    usual = {"http": ":80", "https": ":443"}.get(parts.scheme, "")
    return parts.netloc.rpartition("@")[2].lower().removesuffix(usual)
