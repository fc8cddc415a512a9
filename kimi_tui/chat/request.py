"""A request's fields: each model gets only those that it accepts."""

import hashlib
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from kimi_tui.chat.history import Wire
from kimi_tui.core.catalog import EFFORTS, Model, Provider, short_name
from kimi_tui.core.errors import UsageError, nearest
from kimi_tui.core.messages import Node, Prefix
from kimi_tui.core.settings import Settings
from kimi_tui.core.text import one_line
from kimi_tui.core.usage import estimate_tokens
from kimi_tui.tools.search import SEARCH_NAMES
from kimi_tui.tools.tool import Tool

MAX_TOOLS = 128
CHOICES = ("auto", "none", "required")


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:12] if value else ""


class RequestSpec(Struct, frozen=True):
    """All of a request but its messages: the user's settings as they apply to one model."""

    settings: Settings
    provider: Provider
    model: Model
    available: tuple[Tool, ...] = ()
    tool_choice: str = "auto"
    stream: bool = True

    @property
    def label(self) -> str:
        """What tells it from other versions."""
        return " · ".join(filter(None, (one_line(short_name(self.model.name), 40), self.effort)))

    @property
    def effort(self) -> str:
        """The chosen effort, the closest that the model takes, or nothing."""
        chosen = self.settings.effort
        rank = EFFORTS.index(chosen) if chosen in EFFORTS else len(EFFORTS)
        return min(self.model.efforts, key=lambda e: abs(EFFORTS.index(e) - rank), default="")

    @property
    def ttl(self) -> str:
        return "1h" if self.model.chooses_ttl and self.settings.cache_ttl == "1h" else "5m"

    @property
    def server_searches(self) -> bool:
        return self.settings.search and self.provider.search == "builtin"

    @property
    def tools(self) -> tuple[Tool, ...]:
        return self.available[: MAX_TOOLS - self.server_searches]

    def wire_tools(self) -> list[Wire]:
        builtin = [{"type": "web_search"}] if self.server_searches else []
        return [*builtin, *(tool.wire() for tool in self.tools)]

    def preamble_tokens(self) -> int:
        """An estimate of what each request holds besides the history."""
        parts = (self.settings.system, self._offered_tools(), self.settings.response_format)
        return sum(estimate_tokens(str(part)) for part in parts if part)

    def after_first_round(self) -> "RequestSpec":
        """A tool is forced once only, or the model could never answer."""
        return self if self.tool_choice == "none" else replace(self, tool_choice="auto")

    def limitations(self) -> dict[str, str]:
        """The user's choices that cannot apply here, by setting."""
        settings, where = self.settings, f"{self.model.name} at {self.provider.label}"
        found = {}
        if self.effort and self.effort != settings.effort:
            found["effort"] = (
                f"{where} takes {' or '.join(self.model.efforts)} effort only; "
                f"{settings.effort} is kept for other models."
            )
        elif not self.effort and settings.effort != "max":
            found["effort"] = f"{where} takes no effort setting, so none is sent."
        if settings.cache_ttl != self.ttl:
            found["cache_ttl"] = f"The cache TTL of {where} cannot be chosen."
        if settings.search and not self.provider.search:
            found["search"] = f"{self.provider.label} has no web search."
        if extra := self.available[len(self.tools) :]:
            names = ", ".join(tool.name for tool in extra)
            found["tools"] = f"A request takes {MAX_TOOLS} tools; these are left out: {names}."
        return found

    def prefix(self, path: list[Node], summary: Node | None) -> Prefix:
        edits = [node.id for node in path if node.images_dropped]
        return Prefix(
            self.provider.name,
            self.model.name,
            self.effort,
            _digest(self.settings.system),
            _digest(self._offered_tools()),
            _digest([summary.id, *edits] if summary else edits),
        )

    def check_choice(self, choice: str) -> str:
        """A tool choice in its proper spelling."""
        names = [tool.name for tool in self.tools] + [SEARCH_NAMES[0]] * self.server_searches
        if choice in names:
            return choice
        word = choice.strip().lower()
        if word not in CHOICES:
            hint = nearest(choice, [*CHOICES, *names])
            raise UsageError(f'The tool choice "{choice}" is no tool that is on. {hint}')
        if word == "required" and not names:
            raise UsageError("A tool is required, but none is on. Turn on search or add a tool.")
        return word

    def body(self, messages: list[Wire], cache_key: str) -> dict[str, Any]:
        body = {"model": self.model.name, "messages": messages, "stream": self.stream}
        if self.effort:
            body["reasoning_effort"] = self.effort
        if self.settings.max_tokens:
            body[self.provider.limit_field] = self.settings.max_tokens
        if self.ttl != "5m":
            body["prompt_cache_options"] = {"mode": "implicit", "ttl": self.ttl}
        if self.provider.takes_cache_key:
            body["prompt_cache_key"] = cache_key
        if self.settings.response_format:
            body["response_format"] = self.settings.response_format
        return body | self._tool_fields()

    def _offered_tools(self) -> list[Wire]:
        return list(self._tool_fields().get("tools", ()))

    def _tool_fields(self) -> dict[str, Any]:
        tools, choice = self.wire_tools(), self.tool_choice
        if not tools:
            return {}
        if choice in CHOICES:
            return {"tools": tools} | ({} if choice == "auto" else {"tool_choice": choice})
        named = [tool.wire() for tool in self.tools if tool.name == choice]
        if named and self.provider.takes_named_tool_choice:
            function = {"type": "function", "function": {"name": choice}}
            return {"tools": tools, "tool_choice": function}
        return {"tools": named or tools[:1], "tool_choice": "required"}
