"""Reads values from another program's JSON. A value of the wrong type is treated as empty."""

import contextlib
import json
from datetime import UTC, datetime
from typing import Any

from kimi_tui.core.text import repair

Table = dict[str, Any]

_LAST_SECOND = 1e11  # the year 5138: a larger number counts milliseconds


def table(value: Any) -> Table:
    return value if isinstance(value, dict) else {}


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def tables(value: Any) -> list[Table]:
    return [item for item in items(value) if isinstance(item, dict)]


def text(value: Any) -> str:
    return repair(value) if isinstance(value, str) else ""


def paragraphs(*texts: str) -> str:
    return "\n\n".join(part for part in texts if part.strip())


def as_json(value: Any) -> str:
    return repair(json.dumps(value, ensure_ascii=False))


def moment(value: Any) -> float:
    """Unix seconds, from seconds, milliseconds or ISO 8601. 0 if it is none of these."""
    if isinstance(value, str):
        with contextlib.suppress(ValueError, OverflowError):
            parsed = datetime.fromisoformat(value)
            value = parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    if not isinstance(value, int | float) or not 0 < value < _LAST_SECOND * 1000:
        return 0.0
    return float(value if value < _LAST_SECOND else value / 1000)
