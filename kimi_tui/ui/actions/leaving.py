"""Closing a chat and quitting, with a question wherever that would stop or lose something."""

import time
from collections.abc import Callable

from kimi_tui.app.controller import ChatController
from kimi_tui.app.open_chats import OpenChats
from kimi_tui.core.text import one_line
from kimi_tui.ui.dialogs.host import Dialogs

_DOUBLE_PRESS_SECONDS = 2


class Leaving:
    def __init__(self, chats: OpenChats, dialogs: Dialogs, end: Callable[[int], None]) -> None:
        self._chats = chats
        self._dialogs = dialogs
        self._end = end
        self._interrupted_at = 0.0
        self._asking_about: str | None = None

    def is_second_interrupt(self) -> bool:
        before, self._interrupted_at = self._interrupted_at, time.monotonic()
        return self._interrupted_at - before < _DOUBLE_PRESS_SECONDS

    def forget_interrupt(self) -> None:
        self._interrupted_at = 0

    async def quit(self, status: int, quit_key: str) -> None:
        if self._asking_about and (question := self._dialogs.top):
            if self._asking_about == "running":  # but a repeated key never gives up unsaved text
                question.answer(0)
            return
        try:
            self._asking_about = "running"
            if not await self._may_stop_hidden(quit_key):
                return
            self._asking_about = "unsaved"
            for controller in list(self._chats.all):
                if not await self._may_lose(controller):
                    return
        finally:
            self._asking_about = None
        self._end(status)

    async def _may_stop_hidden(self, quit_key: str) -> bool:
        if not (running := self._chats.hidden_running()):
            return True
        names = "\n".join(f"  ◐ {one_line(controller.title, 60)}" for controller in running)
        text = (
            f"A reply is still running in:\n{names}\n\n"
            f"What has come so far is kept. {quit_key} again quits."
        )
        return await self._dialogs.confirm("Quit and stop the replies?", text, "Stop and quit")

    async def _may_lose(self, controller: ChatController) -> bool:
        controller.save()
        if not (fault := controller.chat.save_fault):
            return True
        text = (
            f"“{one_line(controller.title, 60)}” could not be saved: {fault}. "
            "/export FILE writes it elsewhere."
        )
        return await self._dialogs.confirm("Leave without saving?", text, "Leave and lose it")

    async def close(self, controller: ChatController) -> None:
        text = "A reply is running in this chat. What has come so far is kept."
        if controller.jobs.busy and not await self._dialogs.confirm(
            "Close and stop the reply?", text, "Stop and close"
        ):
            return
        if await self._may_lose(controller):
            await self._chats.close(controller)
