"""Putting the shown chat's waiting question on the screen, when nothing else has the keyboard."""

from collections.abc import Callable, Coroutine
from typing import Any

from kimi_tui.app.questions import Approval, Question
from kimi_tui.ui.dialogs.host import Dialogs


class Asking:
    """A dialog that is taken away leaves its question unanswered, to be offered again."""

    def __init__(
        self, dialogs: Dialogs, run: Callable[[Coroutine[Any, Any, None]], object]
    ) -> None:
        self._dialogs = dialogs
        self._run = run
        self._wanted: Question | None = None
        self._on_screen: Question | None = None

    def offer(self, question: Question | None) -> None:
        self._wanted = question
        if self._on_screen is not None:
            if self._on_screen is not question:
                self._dialogs.close_all()
        elif question is not None and not self._dialogs.top:
            self._on_screen = question
            self._run(self._ask(question))

    async def _ask(self, question: Question) -> None:
        if question is self._wanted and not self._dialogs.top:
            await self._put(question)
        self._on_screen = None
        if self._wanted is not None and not self._wanted.answer.done():
            self.offer(self._wanted)

    async def _put(self, question: Question) -> None:
        if isinstance(question, Approval):
            decision = await self._dialogs.approve(question)
            if self._is_open(question):
                question.answer.set_result(decision)
        else:
            title, text, yes = question.title, question.text, question.yes
            agreed = await self._dialogs.confirm(title, text, yes, of_a_chat=True)
            if self._is_open(question):
                question.answer.set_result(agreed)

    def _is_open(self, question: Question) -> bool:
        return question is self._wanted and not question.answer.done()
