"""The checks of a chat's answers. Each is made in a thread when its answer is first drawn."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from kimi_tui.chat.chat import Chat
from kimi_tui.core.language import local, tr
from kimi_tui.core.messages import Node
from kimi_tui.core.threads import Detached
from kimi_tui.render.model import Block, Span, line
from kimi_tui.ui.action import Perform

if TYPE_CHECKING:
    from kimi_tui.sources.check import Finding
    from kimi_tui.sources.collect import Collector


class Checked(NamedTuple):
    """`marked` is the answer with its marks, and `lines` go under it."""

    findings: list[Finding]
    marked: str
    lines: list[Block]


class Checks:
    """`start` runs work in the background. `on_done` is told when an answer has new marks."""

    def __init__(
        self, chat: Chat, start: Callable[..., object], on_done: Callable[[], None]
    ) -> None:
        self._chat, self._start, self._on_done = chat, start, on_done
        self._results: dict[tuple[str, int], Checked | None] = {}
        self._turn = threading.Lock()  # or two checks would each index the same source

    @cached_property
    def collector(self) -> Collector:
        from kimi_tui.sources.collect import Collector

        return Collector(self._chat.blobs.get)

    def of(self, answer: Node) -> Checked | None:
        """None until it has been checked, and if there was nothing to check. It must have ended."""
        if _key(answer) not in self._results and answer.message.content:
            self._results[_key(answer)] = None
            if any(n.attachments or n.role == "tool" for n in self._chat.tree.ancestry(answer.id)):
                self._start(partial(self._learn, answer))
        return self._results.get(_key(answer))

    def forget(self) -> None:
        """The marks hold translated text, so a new language has each answer checked again."""
        self._results.clear()

    async def _learn(self, answer: Node) -> None:
        key = _key(answer)
        if checked := await self._check(answer):
            self._results[key] = checked
            self._on_done()

    async def findings(self, answer: Node) -> list[Finding]:
        checked = self._results.get(_key(answer)) or await self._check(answer)
        return checked.findings if checked else []

    async def _check(self, answer: Node) -> Checked | None:
        path = self._chat.tree.path(answer.id)
        return await Detached(lambda: _checked(self.collector, path), self._turn).result()


def _key(answer: Node) -> tuple[str, int]:
    """An answer that has grown is checked again."""
    return answer.id, len(answer.message.content)


def opening(action: str, message: Node) -> Perform:
    """For a click on a mark or a chip, which opens it without selecting its message."""
    return Perform(f"citations {action.partition(' ')[2]} {message.id}")


def _checked(collector: Collector, path: list[Node]) -> Checked | None:
    from kimi_tui.sources import report
    from kimi_tui.sources.check import check_reply

    if not (findings := check_reply(collector, path)):
        return None
    lines = []
    if summary := report.summary(findings):
        style = "warning" if report.has_faults(findings) else "muted"
        hint = Span("  " + tr("/citations opens them"), "muted", "citations")
        lines.append(line(Span(local(summary), style, "citations"), hint, gap=True))
    for number, text in report.remarks(findings):
        lines.append(line(Span(local(text), "muted", f"citations {number}"), first="  "))
    return Checked(findings, report.for_screen(path[-1].message.content, findings), lines)
