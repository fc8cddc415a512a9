"""The errors that users see. Each message names the cause and the way out."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from kimi_tui.core import formats

ATTEMPTS = 4


class KimiError(Exception):
    """Something failed, and the message is fit to show."""


class UsageError(KimiError):
    """A flag, a setting or an input file is wrong."""


class MissingKey(UsageError):
    """The provider needs a key and none was found."""


class OverLimit(KimiError):
    """A request was not sent, because of a limit that the user set on spending."""

    chat_step = ask_step = ""

    def __init__(self, reason: str) -> None:
        super().__init__(f"{reason} {self.chat_step}")
        self.reason = reason


class OverBudget(OverLimit):
    chat_step = "Change it with /budget, or /retry to be asked again."
    ask_step = "Give --over-budget to send it all the same."


class OverMaxCost(OverLimit):
    chat_step = "Raise /max-cost, and send again or /retry."
    ask_step = "Raise --max-cost, or send less."


class SessionBusy(KimiError):
    """Another process is writing the session."""


Fault = Literal[
    "key",
    "balance",
    "key_limit",
    "daily_limit",
    "forbidden",
    "model",
    "filter",
    "too_long",
    "too_large",
    "image",
    "request",
    "rate",
    "minute_limit",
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
    "key_limit": (
        "This key has used up its own limit; the account may still have credit.",
        "Raise the key's limit at the provider, or enter another with /login.",
        "Raise the key's limit at the provider, or use another key.",
    ),
    "daily_limit": (
        "The limit for today is used up.",
        "/retry tomorrow, or raise the limit at the provider.",
        "Try again tomorrow, or raise the limit at the provider.",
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
        "/drop-images and then /retry go on without it, or pick a /model that takes images.",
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
    "minute_limit": (
        "This request is more than the account may send in a minute, so waiting will not help.",
        "Send less, start a /new session, or raise the account's limit at the provider.",
        "Send less, or raise the account's limit at the provider.",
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
    """A request failed. `detail` is the server's own text, with its status and its code.

    `status` is 0 unless the server itself reported the error.
    """

    def __init__(
        self,
        kind: Fault,
        detail: str = "",
        retry_after: float | None = None,
        *,
        status: int = 0,
        code: str = "",
    ) -> None:
        self.headline, self.chat_step, self.ask_step = _ADVICE[kind]
        super().__init__(f"{self.headline} ({detail})" if detail else self.headline)
        self.kind = kind
        self.detail = detail
        self.retry_after = retry_after
        self.status = status
        self.code = code
        self.maybe_billed = False

    def mark_maybe_billed(self) -> None:
        """Nothing came, but the server may have done the work. Only the user sends it again."""
        self.maybe_billed = True
        notice = "It may have been billed, so it was not sent again."
        chat_step = "/retry sends it." if self.temporary_kind else self.chat_step
        self.chat_step, self.ask_step = f"{notice} {chat_step}", f"{notice} {self.ask_step}"

    @property
    def temporary_kind(self) -> bool:
        return self.kind in ("rate", "temporary", "connection", "cut")

    @property
    def temporary(self) -> bool:
        """Whether the same request may simply go again."""
        return self.temporary_kind and not self.maybe_billed

    @property
    def would_recur(self) -> bool:
        """Whether the content was refused, so that keeping it would fail every later turn."""
        return self.kind in ("filter", "too_long", "too_large", "image", "request")


class OverMinuteLimit(ApiError):
    """A request's prompt and output limit together are over the limit on tokens a minute."""

    def __init__(self, refusal: ApiError, limit: int, prompt: int, output: int) -> None:
        super().__init__("minute_limit", refusal.detail, status=refusal.status, code=refusal.code)
        counted = f"The limit is {limit:,} tokens, and the prompt has about {prompt:,}."
        # The prompt's count may be an estimate, so some room is left.
        room = int(limit - prompt * 1.02) // 1000 * 1000
        if 0 < room < output:
            counted += f" The output limit of {output:,} counts too."
            otherwise = "or raise the account's limit at the provider."
            self.chat_step = f"Set /max-tokens {room} and /retry, {otherwise}"
            self.ask_step = f"Give --max-tokens {room}, {otherwise}"
        self.chat_step, self.ask_step = f"{counted} {self.chat_step}", f"{counted} {self.ask_step}"


class Retry(NamedTuple):
    """The coming attempt, and the wait before it. If `shared`, other requests are waited for.

    A rate limit is tried for `patience` more seconds, and any other fault `ATTEMPTS` times.
    """

    error: ApiError
    seconds: float
    attempt: int
    fallback: bool = False
    shared: bool = False
    patience: float = 0

    @property
    def plan(self) -> str:
        """What happens next, as a sentence."""
        if self.shared:
            return "Waiting for your other requests; this one goes as soon as the limit allows."
        wait = formats.duration(self.seconds)
        when = f"in {wait} on the fallback address" if self.fallback else f"in {wait}"
        if self.error.kind == "rate":
            return f"Trying again {when}, and for up to {formats.duration(self.patience)} more."
        return f"Trying again {when}: attempt {self.attempt} of {ATTEMPTS}."


def nearest(word: str, valid: Iterable[str]) -> str:
    """A sentence that offers the closest valid word."""
    import difflib

    close = difflib.get_close_matches(word.lower(), list(valid), n=1, cutoff=0)
    return f'Did you mean "{close[0]}"?' if close else ""
