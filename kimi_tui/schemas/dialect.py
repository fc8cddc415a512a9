"""Tool names and schemas, brought into the form that Kimi's services accept.

One refused schema fails the whole request. What the dialect accepts is left as it is.
"""

import hashlib
import re
from collections.abc import Collection
from typing import Any

from kimi_tui.core.language import phrase
from kimi_tui.schemas.limits import within_limits
from kimi_tui.schemas.rewrite import rewrite
from kimi_tui.schemas.validation import schema_fault


def wire_name(wanted: str, taken: Collection[str]) -> str:
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", wanted)
    name = name if re.match(r"[a-zA-Z_]", name) else "_" + name
    if len(name) > 128 or name in taken:
        return f"{name[:119]}_{hashlib.sha256(wanted.encode()).hexdigest()[:8]}"
    return name


def wire_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """A tool's schema in the dialect, no stricter than the original.

    Raises ValueError if it cannot be converted. Arguments are checked against the original, so a
    constraint that was moved into a description still holds.
    """
    if fault := schema_fault(schema, check_patterns=False):
        raise ValueError(phrase("its schema is not valid: {reason}", reason=fault))
    return within_limits(rewrite(schema, as_object=True))


def wire_format(response_format: dict[str, Any]) -> dict[str, Any]:
    """A `response_format` with its schema, if it has one, in the dialect. Never raises."""
    wrapper = response_format.get("json_schema")
    if not isinstance(wrapper, dict) or not isinstance(wrapper.get("schema"), dict):
        return response_format
    try:
        schema = within_limits(rewrite(wrapper["schema"]))
    except (ValueError, TypeError, AttributeError, KeyError):
        return response_format  # an imported chat's schema is unchecked: the service will judge it
    return response_format | {"json_schema": wrapper | {"schema": schema}}
