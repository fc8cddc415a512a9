"""Changing a request to suit a server that refused one of its fields and said which.

No change may let a reply cost more than the request that was cleared.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from kimi_tui.core.errors import ApiError

Body = dict[str, Any]

_UNWANTED = (
    "unsupported|not supported|not permitted|not allowed|unknown|unrecognized|unexpected"
    "|deprecated|remove|不支持"
)


class Quirk(NamedTuple):
    """A field that some servers refuse or require, and how to adapt a request for them.

    A server has the quirk if its refusal names `field` and matches `complaint`.
    """

    field: str
    complaint: str
    adapt: Callable[[Body], Body]


def _without(table: Body, field: str) -> Body:
    return {name: value for name, value in table.items() if name != field}


def _without_stream_options(body: Body) -> Body:
    return _without(body, "stream_options")


def _with_limit_renamed(body: Body) -> Body:
    if "max_tokens" not in body:
        return body
    return _without(body, "max_tokens") | {"max_completion_tokens": body["max_tokens"]}


def _without_reasoning(body: Body) -> Body:
    return body | {"messages": [_without(one, "reasoning_content") for one in body["messages"]]}


def _with_reasoning_beside_calls(body: Body) -> Body:
    """Add empty reasoning to messages with tool calls that lack it, as another provider's do."""
    messages = [
        {"reasoning_content": ""} | one if "tool_calls" in one else one for one in body["messages"]
    ]
    return body | {"messages": messages}


_QUIRKS = (
    Quirk("stream_options", "", _without_stream_options),
    # A server that only finds the limit too large may give both of its names.
    Quirk("max_completion_tokens", rf"{_UNWANTED}|\buse\b|instead|[使改]用", _with_limit_renamed),
    Quirk("reasoning_content", "missing|required|must be passed", _with_reasoning_beside_calls),
    Quirk("reasoning_content", _UNWANTED, _without_reasoning),
)


class Quirks:
    """The quirks learned so far from one server's refusals, kept separately for each model."""

    def __init__(self) -> None:
        self._learned: set[tuple[str, Quirk]] = set()

    def adapted(self, body: Body) -> Body:
        for quirk in _QUIRKS:
            if (body["model"], quirk) in self._learned:
                body = quirk.adapt(body)
        return body

    def learn(self, refusal: ApiError, sent: Body) -> None:
        said = refusal.detail.lower()
        for quirk in _QUIRKS:
            is_meant = quirk.field in said and re.search(quirk.complaint, said)
            if is_meant and quirk.adapt(sent) != sent:
                self._learned.add((sent["model"], quirk))
                return
