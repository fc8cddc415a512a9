"""Running turns for the screen: sending and stopping, and events into updates."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from kimi_tui.app import gate
from kimi_tui.chat import events
from kimi_tui.chat.turn import Turn
from kimi_tui.core import figures
from kimi_tui.core.attachments import Prompt
from kimi_tui.core.errors import ApiError, KimiError, MissingKey, Retry
from kimi_tui.core.messages import Node, ToolCall
from kimi_tui.core.usage import token_weight
from kimi_tui.ui import terminal
from kimi_tui.ui.entries import MessageEntry

if TYPE_CHECKING:
    from kimi_tui.ui.screen import ChatScreen

FRAME_SECONDS = 1 / 12
_FLOOD_CHARS = 500


class Turns:
    """One piece of work runs at a time. Text is only collected as it comes, and drawn by frames."""

    def __init__(self, screen: "ChatScreen") -> None:
        self.error: KimiError | None = None
        self.live: MessageEntry | None = None
        self.retry: Retry | None = None
        self._screen = screen
        self._task: asyncio.Task[None] | None = None
        self._frame: asyncio.TimerHandle | None = None
        self._phase = ""
        self._began = self._asked = self._first_text = self._last_text = self._retry_at = 0.0
        self._reasoning = self._content = 0.0

    @property
    def busy(self) -> bool:
        return self._task is not None

    def check_idle(self) -> None:
        if self.busy:
            raise KimiError(f"A reply is running. {self._screen.keymap.name('stop')} stops it.")

    def progress(self) -> tuple[str, str]:
        """The phase with its elapsed time, and the speed."""
        now = time.monotonic()
        if self.retry and now < self._retry_at:
            return f"retry in {int(self._retry_at - now) + 1} s", ""
        text = f"{self._phase} {figures.duration(int(now - self._began))}"
        if not self.live or now - self._first_text < 0.5:
            return text, ""
        if now - self._last_text > 5:
            return f"{self._phase}, silent for {figures.duration(int(now - self._last_text))}", ""
        return text, f"{(self._reasoning + self._content) / (now - self._first_text):.0f} tok/s"

    def start(self, work: Callable[[], Awaitable[bool]]) -> None:
        """`work` says whether it went well enough for the queue to go on."""
        self.check_idle()
        self.error, self._phase, self._began = None, "waiting", time.monotonic()
        self._screen.transcript.select(None)
        self._screen.transcript.view.show_end()
        self._task = self._screen.spawn(self._run(work))
        self._task.add_done_callback(self._ended)

    def stop(self) -> None:
        if self._task and not self._task.cancelling():
            self._task.cancel()

    async def stop_and_wait(self) -> None:
        if task := self._task:
            self.stop()
            await asyncio.wait([task])

    async def _run(self, work: Callable[[], Awaitable[bool]]) -> None:
        try:
            while await work() and self._screen.drafting.queue:
                work, self._began = self._send_next, time.monotonic()
        except KimiError as error:
            self.error = error

    def _ended(self, task: asyncio.Task[None]) -> None:
        screen, config = self._screen, self._screen.chat.workspace.config
        self._task = self.retry = None
        screen.transcript.call_states.clear()
        screen.drafting.take_back()
        screen.changed()
        if task.cancelled():
            return
        if not screen.app.app_focus and time.monotonic() - self._began >= config.notify_after:
            terminal.notify(screen.app, config.notify)
        refused = isinstance(self.error, ApiError) and self.error.kind == "key"
        if refused or isinstance(self.error, MissingKey):
            screen.perform("login")

    def send(self, prompt: Prompt) -> None:
        self._screen.drafting.queue.append(prompt)
        self._screen.drafting.save()
        if not self.busy:
            self.start(self._send_next)

    async def _send_next(self) -> bool:
        screen, drafting = self._screen, self._screen.drafting
        if not drafting.queue:
            return False  # taken back already
        chat, prompt = screen.chat, drafting.queue[0]
        if not await self._cleared(prompt, chat.tree.head) or prompt not in drafting.queue:
            return False
        node = chat.submit(prompt, chat.tree.head)
        drafting.queue.remove(prompt)
        drafting.save()
        return await self._turn(node)

    def send_edit(self, original: Node) -> None:
        async def work() -> bool:
            chat, drafting = self._screen.chat, self._screen.drafting
            prompt = drafting.prompt
            if not await self._cleared(prompt, original.parent, original):
                return False
            node = chat.submit(prompt, original.parent, is_edit=True)
            drafting.editing = None
            drafting.bring_back()
            return await self._turn(node)

        self.start(work)

    def ask_after(self, node: Node) -> None:
        async def work() -> bool:
            return await self._cleared(Prompt(), node.id) and await self._turn(node)

        self.start(work)

    async def _cleared(
        self, prompt: Prompt, after: str | None, replacing: Node | None = None
    ) -> bool:
        """Whether a request can be made, and is wanted at its price."""
        chat = self._screen.chat
        if chat.workspace.toolbox.loading:  # the tools are part of what the cache matches
            self.on_event(events.Waiting("", "connecting tools"))
            await chat.workspace.toolbox.settle()
        quote = await gate.clear(chat, prompt, after, replacing=replacing)
        self._specs = quote.specs
        if not quote.is_costly(chat.workspace.config.confirm_cost):
            return True
        from kimi_tui.ui.dialogs.question import confirm

        text = "\n\n".join([quote.summary(), *quote.misses()])
        return await confirm(self._screen, "Send at this price?", text.strip(), "Send")

    async def _turn(self, after: Node) -> bool:
        screen = self._screen
        frontend = events.Frontend(self.on_event, self._approve, self._go_on)
        turn = Turn(screen.chat, after, self._specs, frontend)
        turn.bring_reader()
        await turn.run()
        self.error = turn.results[0].error
        return turn.results[0].answered

    async def _approve(self, call: ToolCall, origin: str) -> events.Decision:
        from kimi_tui.ui.dialogs.approval import approve

        return await approve(self._screen, call, origin)

    async def _go_on(self, rounds: int) -> bool:
        from kimi_tui.ui.dialogs.question import confirm

        text = f"The model has used tools for {rounds} rounds and has not answered yet."
        return await confirm(self._screen, "Go on?", text, "Go on")

    def on_event(self, event: events.Event) -> None:
        screen, transcript = self._screen, self._screen.transcript
        match event:
            case events.Text(_, content, reasoning) if self.live:
                self._collect(self.live, content, reasoning)
                return
            case events.Waiting(_, phase):
                self._phase, self._asked = phase, time.monotonic()
            case events.Retrying(_, retry):
                self.retry, self._retry_at = retry, time.monotonic() + retry.seconds
                self._asked = self._retry_at
            case events.ReplyBegan(_, node):
                self.retry, self._reasoning, self._content = None, 0, 0
                self._first_text = self._last_text = time.monotonic()
                transcript.rebuild()
                self.live = transcript.messages[node.id]
                self.live.live = True
            case events.ReplyEnded(_, node) if self.live:
                self.live.finish()
                self.live = None
                for index in range(len(node.message.tool_calls)):
                    transcript.call_states[node.id, index] = "waiting"
            case events.CallChanged(_, node, index, state):
                self._phase = "asking you" if state == "asking" else "using tools"
                transcript.call_states[node.id, index] = state
        screen.changed()

    def _collect(self, entry: MessageEntry, content: str, reasoning: str) -> None:
        if reasoning:
            entry.reasoning.append(reasoning)
            self._reasoning += token_weight(reasoning)
        if content:
            entry.body.append(content)
            self._content += token_weight(content)
        if self._frame is None:
            # Text that comes faster than anyone reads gets fewer frames, and so ends sooner.
            flooding = len(content) + len(reasoning) > _FLOOD_CHARS
            wait = FRAME_SECONDS * (3 if flooding else 1)
            self._frame = asyncio.get_running_loop().call_later(wait, self._draw)

    def _draw(self) -> None:
        self._frame, self._last_text = None, time.monotonic()
        if entry := self.live:
            self._phase = "thinking" if entry.body.empty else "writing"
            if self._reasoning != entry.thinking[1]:
                entry.thinking = self._last_text - self._asked, self._reasoning
            entry.stale()
            self._screen.draw_frame()
