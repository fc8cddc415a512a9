"""The decisions that one chat is waiting for. They wait until someone looks at the chat."""

import asyncio
from collections.abc import Callable

from msgspec import Struct

from kimi_tui.chat.run.events import Decision
from kimi_tui.core.messages import ToolCall


class Approval(Struct, eq=False):
    """`origin` is what would run, and `asker` the version that wants it, if there are several."""

    call: ToolCall
    origin: str
    asker: str
    answer: "asyncio.Future[Decision]"


class Confirmation(Struct, eq=False):
    title: str
    text: str
    yes: str
    answer: "asyncio.Future[bool]"


Question = Approval | Confirmation


class Questions:
    """A question is answered through its future, and is withdrawn if its asker is stopped."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._waiting: list[Question] = []
        self._on_change = on_change

    @property
    def first(self) -> Question | None:
        return next((question for question in self._waiting if not question.answer.done()), None)

    async def approve(self, call: ToolCall, origin: str, asker: str = "") -> Decision:
        question = Approval(call, origin, asker, asyncio.get_running_loop().create_future())
        await self._ask(question)
        decision = question.answer.result()
        if decision.verdict == "session":
            self._allow_waiting(call.function.name, decision)
        return decision

    def _allow_waiting(self, tool: str, decision: Decision) -> None:
        for other in self._waiting:
            if isinstance(other, Confirmation) or other.answer.done():
                continue
            if other.call.function.name == tool:
                other.answer.set_result(decision)

    async def confirm(self, title: str, text: str, yes: str) -> bool:
        question = Confirmation(title, text, yes, asyncio.get_running_loop().create_future())
        await self._ask(question)
        return question.answer.result()

    async def _ask(self, question: Question) -> None:
        self._waiting.append(question)
        self._on_change()
        try:
            await question.answer
        finally:
            self._waiting.remove(question)
            self._on_change()
