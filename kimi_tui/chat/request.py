"""A request's fields: each model gets only those that it accepts."""

import hashlib
from typing import Any

import msgspec
from msgspec import Struct

from kimi_tui.chat.history import Wire
from kimi_tui.core.catalog import EFFORTS, Model, Provider
from kimi_tui.core.errors import UsageError, nearest
from kimi_tui.core.messages import Node, Prefix
from kimi_tui.core.settings import Settings
from kimi_tui.tools.search import SEARCH_NAMES
from kimi_tui.tools.tool import Tool

MAX_TOOLS = 128
CHOICES = ("auto", "none", "required")


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:12] if value else ""


class Setup(Struct, frozen=True):
    """The user's settings as they apply to one provider and model."""

    settings: Settings
    provider: Provider
    model: Model
    available: tuple[Tool, ...] = ()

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
            _digest(self.wire_tools()),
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

    def body(
        self, messages: list[Wire], session_id: str, *, stream: bool, choice: str = "auto"
    ) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self.model.name, "messages": messages, "stream": stream}
        if self.effort:
            body["reasoning_effort"] = self.effort
        if self.settings.max_tokens:
            body[self.provider.limit_field] = self.settings.max_tokens
        if self.ttl != "5m":
            body["prompt_cache_options"] = {"mode": "implicit", "ttl": self.ttl}
        if self.provider.takes_cache_key:
            body["prompt_cache_key"] = session_id
        if self.settings.response_format:
            body["response_format"] = self.settings.response_format
        return body | self._tool_fields(choice)

    def _tool_fields(self, choice: str) -> dict[str, Any]:
        tools = self.wire_tools()
        if not tools:
            return {}
        if choice in CHOICES:
            return {"tools": tools} | ({} if choice == "auto" else {"tool_choice": choice})
        named = [tool.wire() for tool in self.tools if tool.name == choice]
        if named and self.provider.takes_named_tool_choice:
            function = {"type": "function", "function": {"name": choice}}
            return {"tools": tools, "tool_choice": function}
        return {"tools": named or tools[:1], "tool_choice": "required"}
