"""The errors that users see. Each message names the cause and the way out."""

from collections.abc import Iterable
from typing import Literal, NamedTuple


class KimiError(Exception):
    """Something failed, and the message is fit to show."""


class UsageError(KimiError):
    """A flag, a setting or an input file is wrong."""


class MissingKey(UsageError):
    """The provider needs a key and none was found."""


class SessionBusy(KimiError):
    """Another process is writing the session."""


Fault = Literal[
    "key",
    "balance",
    "forbidden",
    "model",
    "filter",
    "too_long",
    "too_large",
    "image",
    "request",
    "rate",
    "temporary",
    "connection",
    "stall",
    "cut",
    "redirect",
    "gateway",
    "oversize",
]

# What happened, and the next step in the chat and in `ask`.
_ADVICE: dict[Fault, tuple[str, str, str]] = {
    "key": (
        "The API key was refused.",
        "Enter another with /login.",
        "Set another with /login in the chat, or in the provider's environment variable.",
    ),
    "balance": (
        "The account is out of credit.",
        "Top it up, or lower /max-tokens: credit may be reserved for the whole limit.",
        "Top it up, or lower --max-tokens: credit may be reserved for the whole limit.",
    ),
    "forbidden": (
        "This key is not allowed to do that.",
        "Check the key's permissions, or pick another /model.",
        "Check the key's permissions, or pick another --model.",
    ),
    "model": (
        "The server does not know this model or address.",
        "Pick another /model, or check the base URL.",
        "Pick another --model, or check the base URL.",
    ),
    "filter": (
        "The content filter refused this prompt.",
        "It is left out of later requests; reword it and send again.",
        "Reword it and send again.",
    ),
    "too_long": (
        "The chat is too long for the model's window.",
        "Use /compact and then /retry, or start a /new session.",
        "Send less, or resume the session in the chat and use /compact.",
    ),
    "too_large": (
        "The request is too large.",
        "Send smaller attachments, or use /drop-images or /compact.",
        "Send smaller attachments.",
    ),
    "image": (
        "The server rejected an image.",
        "Use /drop-images to go on without it.",
        "Leave the image out, or resume the session in the chat and use /drop-images.",
    ),
    "request": (
        "The server rejected the request.",
        "Change what it names, then /retry.",
        "Change what it names and try again.",
    ),
    "rate": (
        "The service is busy or the rate limit was reached.",
        "Wait a little, then /retry.",
        "Wait a little and try again.",
    ),
    "temporary": ("The service is failing for now.", "/retry in a moment.", "Try again shortly."),
    "connection": (
        "The server could not be reached.",
        "Check the network, the proxy and the address, then /retry.",
        "Check the network, the proxy and the address; `kimi-tui doctor` tests them.",
    ),
    "stall": (
        "The server went silent.",
        "/retry, or raise `timeout` in the config.",
        "Try again, or raise `timeout` in the config.",
    ),
    "cut": (
        "The connection ended before the reply did.",
        "/continue from here, or /retry.",
        "Try again.",
    ),
    "redirect": (
        "The server answered with a redirect, which is never followed.",
        "If you trust the new address, set it as the base URL.",
        "If you trust the new address, set it as the base URL.",
    ),
    "gateway": (
        "The answer did not come from a chat API.",
        "Check the base URL, or sign in to the network, then /retry.",
        "Check the base URL, or sign in to the network.",
    ),
    "oversize": ("The server sent too much in one piece.", "/retry.", "Try again."),
}


class ApiError(KimiError):
    """A request failed. `detail` is the server's own text."""

    def __init__(self, kind: Fault, detail: str = "", retry_after: float | None = None) -> None:
        self.headline, self.chat_step, self.ask_step = _ADVICE[kind]
        super().__init__(f"{self.headline} ({detail})" if detail else self.headline)
        self.kind = kind
        self.detail = detail
        self.retry_after = retry_after

    @property
    def temporary(self) -> bool:
        return self.kind in ("rate", "temporary", "connection", "cut")

    @property
    def would_recur(self) -> bool:
        """Whether the content was refused, so that keeping it would fail every later turn."""
        return self.kind in ("filter", "too_long", "too_large", "image", "request")


class Retry(NamedTuple):
    """The coming attempt, and the wait before it. If `shared`, other requests are waited for."""

    error: ApiError
    seconds: float
    attempt: int
    fallback: bool = False
    shared: bool = False


def nearest(word: str, valid: Iterable[str]) -> str:
    """A sentence that offers the closest valid word."""
    import difflib

    close = difflib.get_close_matches(word.lower(), list(valid), n=1, cutoff=0)
    return f'Did you mean "{close[0]}"?' if close else ""
