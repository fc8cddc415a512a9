"""A chat's own settings, and the reading of their values as users type them."""

import re
import unicodedata
from collections.abc import Collection
from typing import Any
from urllib.parse import urlsplit, urlunsplit

from msgspec import Struct

from kimi_tui.core.catalog import EFFORT_SCALE, EFFORTS, KIMI_WINDOW, TTL_SECONDS
from kimi_tui.core.errors import UsageError, nearest
from kimi_tui.core.formats import currency_marks, rate_of
from kimi_tui.core.language import joined, phrase

CHAT_PATH = "/chat/completions"
MOST_DOLLARS = 1e9
_NUMBER = r"(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+"


class Settings(Struct, frozen=True):
    """The settings that are stored with a chat.

    Chat files get shared, so these hold no address, key, approval or tool choice.
    """

    provider: str = ""
    model: str = ""
    effort: str = "max"
    system: str = ""
    max_tokens: int | None = None
    cache_ttl: str = "5m"
    search: bool = False
    tools_off: tuple[str, ...] = ()
    response_format: dict[str, Any] | None = None
    # USD per turn; None uses the config's value, and 0 means no limit.
    max_cost: float | None = None


def one_of(word: str, valid: Collection[str]) -> str:
    """The option that `word` matches, ignoring case and outer spaces. Raises UsageError if none."""
    for option in valid:
        if option.lower() == word.strip().lower():
            return option
    if len(valid) < 9:
        choices = joined(", ", valid)
        problem = phrase(
            '"{word}" is not one of the choices ({choices}).', word=word, choices=choices
        )
    else:
        problem = phrase('"{word}" is not one of the choices.', word=word)
    raise UsageError(joined(" ", [problem, nearest(word, valid)]))


def error_in(place: object, problem: object) -> UsageError:
    """An error that starts by naming the file, key or option that it is about."""
    return UsageError(phrase("{place}: {problem}", place=place, problem=problem))


def parse_effort(word: str, offered: Collection[str] = ()) -> str:
    """Parse an effort, which may be any in `offered` or in `EFFORT_SCALE`.

    A request later sends the closest effort that its model accepts.
    """
    for effort in (*offered, *EFFORT_SCALE):
        if effort.lower() == word.strip().lower():
            return effort
    return one_of(word, offered or EFFORTS)


def parse_ttl(word: str) -> str:
    return one_of(word, TTL_SECONDS)


def parse_max_tokens(value: str | int) -> int:
    digits = str(value).strip().replace(",", "").replace("_", "")
    if not (digits.isdecimal() and len(digits) < 9 and 1 <= int(digits) <= KIMI_WINDOW):
        raise UsageError(
            phrase(
                '"{value}" is not a whole number from 1 to {most}.',
                value=value,
                most=f"{KIMI_WINDOW:,}",
            )
        )
    return int(digits)


def parse_dollars(text: str, bare: str = "USD") -> float:
    """A sum such as 5, $0.50, ¥20, 20元 or 1,000, converted to US dollars.

    A number alone is in the currency `bare`. A decimal comma is refused, not misread.
    """
    plain = unicodedata.normalize("NFKC", text).lower()  # for full-width digits and signs
    parts = re.fullmatch(rf"([^\d.]*)({_NUMBER})(\D*)", plain.replace("。", "."))
    if parts:
        marks, written = currency_marks(), filter(None, (parts[1].strip(), parts[3].strip()))
        currency, *others = {marks.get(mark, "") for mark in written} or {bare}
        amount = float(parts[2].replace(",", ""))
        if currency and not others and (dollars := amount / rate_of(currency)) <= MOST_DOLLARS:
            return dollars
    raise UsageError(
        phrase('"{text}" is not a sum of money. Write one such as 5, 0.50, $5 or ¥20.', text=text)
    )


def parse_max_cost(text: str, bare: str = "USD") -> float:
    """Parse a max cost into US dollars. "off" gives 0, which means no limit."""
    if text.strip().lower() == "off":
        return 0
    if not (dollars := parse_dollars(text, bare)):
        raise UsageError(
            phrase(
                "With a max cost of 0, nothing could be sent. Give a larger sum, or off for "
                "no limit."
            )
        )
    return dollars


def parse_url(text: str) -> str:
    url = text.strip()
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable() or " " in url:
        raise UsageError(
            phrase('"{text}" is not an address such as http://localhost:8080/v1.', text=text)
        )
    return url


def parse_base_url(text: str) -> str:
    """Normalize an API's base URL. Applying this to its own result changes nothing.

    The URL may be given with or without `/v1` or a final slash, or as the full chat endpoint.
    """
    parts = urlsplit(parse_url(text))
    path = parts.path.rstrip("/")
    if any(folder[:1] == "v" and folder[1:2].isdigit() for folder in path.split("/")):
        path = path.removesuffix(CHAT_PATH)
    elif not path.endswith(CHAT_PATH):
        path += "/v1"
    return urlunsplit(parts._replace(path=path, fragment=""))


def endpoint(base_url: str, path: str) -> str:
    """The URL of one endpoint. Any query string in the base URL is kept."""
    parts = urlsplit(base_url)
    return urlunsplit(parts._replace(path=parts.path.removesuffix(CHAT_PATH) + path))


def host_of(url: str) -> str:
    """The server that an address leads to: its name, and its port if that is not the usual one."""
    parts = urlsplit(url)
    usual = {"http": ":80", "https": ":443"}.get(parts.scheme, "")
    return parts.netloc.rpartition("@")[2].lower().removesuffix(usual)
