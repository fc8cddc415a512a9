"""Judging a server's error: by its code and type first, then by its status."""

import json
import re
import time
from typing import Any

from kimi_tui.core.errors import ApiError, Fault
from kimi_tui.core.text import one_line, redact, repair

_BY_CODE: dict[str, Fault] = {
    "insufficient_quota": "balance",
    "insufficient_user_quota": "balance",
    "insufficient_token_quota": "balance",
    "key_quota_exhausted": "balance",
    "exceeded_current_quota_error": "balance",
    "invalid_api_key": "key",
    "invalid_authentication_error": "key",
    "model_not_found": "model",
    "content_filter": "filter",
    "content_policy_violation": "filter",
    "sensitive_content": "filter",
    "context_length_exceeded": "too_long",
    "rate_limit_exceeded": "rate",
    "rate_limit_reached_error": "rate",
    "engine_overloaded_error": "rate",
    "no_available_channel": "temporary",
}
_BY_STATUS: dict[int, Fault] = {
    401: "key",
    402: "balance",
    403: "forbidden",
    404: "model",
    407: "connection",
    408: "temporary",
    413: "too_large",
    429: "rate",
}
_TOO_LONG = re.compile("token length too long|exceeded model token limit|context (length|size)")


def from_body(status: int, body: str, retry_after: str | None = None) -> ApiError:
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        title = re.search(r"(?i)<title>([^<]*)", body)
        document = title[1] if title else "a web page" if body.lstrip()[:1] == "<" else body
    return from_document(status, document, retry_after)


def from_document(status: int, document: Any, retry_after: str | None = None) -> ApiError:
    error = document.get("error", document) if isinstance(document, dict) else document
    if not isinstance(error, dict):
        error = {"message": error}
    message = str(error.get("message") or error.get("detail") or "")
    code, label = str(error.get("code")), str(error.get("type"))
    detail = one_line(redact(repair(message)), 400)
    if status == 200:  # an error inside a stream has only its own word for the status
        status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else 500
        status = 400 if label == "invalid_request_error" else status
    else:
        detail = f"HTTP {status}: {detail}".removesuffix(": ")
    kind = _BY_CODE.get(code) or _BY_CODE.get(label) or _judge(status, message.lower())
    return ApiError(kind, detail, _seconds(retry_after))


def _judge(status: int, message: str) -> Fault:
    if status == 403 and ("insufficient credits" in message or "余额不足" in message):
        return "balance"
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if _TOO_LONG.search(message):
        return "too_long"
    if status >= 500:
        return "temporary"
    return "image" if "image" in message else "request"


def _seconds(retry_after: str | None) -> float | None:
    if not retry_after:
        return None
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", retry_after.strip()):
        return float(retry_after)
    from email.utils import parsedate_to_datetime

    try:
        return max(0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
