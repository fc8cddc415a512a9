"""Deciding whether waiting can ever get a request past a tokens-per-minute limit.

Such a limit counts a request as its prompt plus its whole output limit.
"""

import asyncio
import re
from typing import Any

from kimi_tui.core.catalog import KIMI_OUTPUT_LIMIT
from kimi_tui.core.errors import ApiError, OverMinuteLimit
from kimi_tui.core.tokens import estimate_tokens

_BY_THE_MINUTE = re.compile(r"(?i)\btpm\b|tokens per min")
_FIGURE = re.compile(
    r"(?i)\b(limit|current|requested)(?: ?[:：=] ?| )(\d{1,3}(?:,\d{3})+|\d{1,12})"
)
_ESTIMATE_MAY_BE_SHORT_BY = 1.5
_IMAGE_TOKENS = 1000  # the tokens of a small picture


class MinuteLimit:
    """Examines one request's refusals. `minute` is the seconds that the limit takes to reset."""

    def __init__(self, body: dict[str, Any], minute: float) -> None:
        self._body = body
        self._minute = minute
        self._last_count = 0

    async def check(self, refusal: ApiError) -> None:
        """Raises OverMinuteLimit if no wait will help."""
        if refusal.kind not in ("rate", "too_large") or not _BY_THE_MINUTE.search(refusal.detail):
            return
        said = {
            name.lower(): int(number.replace(",", ""))
            for name, number in _FIGURE.findall(refusal.detail)
        }
        if not (limit := said.get("limit")):
            return
        output = self._output_limit()
        if requested := said.get("requested"):  # OpenAI and Groq count this request alone
            if requested > limit:
                raise OverMinuteLimit(refusal, limit, max(0, requested - output), output)
            return
        # Moonshot's count may include the account's other requests of the last minute.
        count = said.get("current", 0)
        estimate = await asyncio.to_thread(_prompt_tokens, self._body)
        may_be_alone = limit < count <= estimate * _ESTIMATE_MAY_BE_SHORT_BY + output
        if count == self._last_count and may_be_alone:
            raise OverMinuteLimit(refusal, limit, count - output, output)
        if estimate + output > limit:
            prompt = count - output if may_be_alone else estimate
            raise OverMinuteLimit(refusal, limit, prompt, output)
        if may_be_alone:
            # It is too close to tell. If the count is the same in a minute, all of it belongs to
            # this request.
            self._last_count, refusal.retry_after = count, self._minute

    def _output_limit(self) -> int:
        body = self._body
        usual = KIMI_OUTPUT_LIMIT if "kimi" in body["model"].lower() else 0
        return int(body.get("max_completion_tokens") or body.get("max_tokens") or usual)


def _prompt_tokens(body: dict[str, Any]) -> int:
    return _tokens(body["messages"]) + _tokens(body.get("tools"))


def _tokens(value: object) -> int:
    if isinstance(value, dict):
        return _IMAGE_TOKENS if "image_url" in value else _tokens(list(value.values()))
    if isinstance(value, list):
        return sum(map(_tokens, value))
    return estimate_tokens(value) if isinstance(value, str) else 0
