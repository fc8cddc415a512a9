"""One request, and the recording of its reply as it comes."""

import asyncio
from collections.abc import Callable
from typing import Protocol

from kimi_tui.api.assembler import Assembler
from kimi_tui.chat.cost.gate import Permit
from kimi_tui.chat.cost.meter import Meter
from kimi_tui.chat.history import Wire
from kimi_tui.chat.request import RequestSpec
from kimi_tui.chat.run import events
from kimi_tui.core.errors import KimiError, Retry
from kimi_tui.core.language import phrase_n
from kimi_tui.core.messages import Message, Node, Status
from kimi_tui.store.records import Delta

CHECKPOINT_SECONDS = 0.5


class Store(Protocol):
    def __call__(self, node: Node, *, sync: bool) -> None: ...


class Exchange:
    """Sends one request, and stores its reply while it arrives.

    However the request ends, even by cancellation, what was received is in `node` and on the disk.
    A request that may have been billed leaves a node even if nothing was received. `store` writes
    the node, and `checkpoint` writes the text that has arrived since its last call.
    """

    def __init__(
        self,
        run_id: str,
        spec: RequestSpec,
        meter: Meter,
        parent: Node,
        store: Store,
        checkpoint: Callable[[Delta], None],
        emit: events.Emit,
        on_first_word: Callable[[], None],
    ) -> None:
        self.node: Node | None = None
        self._run_id = run_id
        self._spec = spec
        self._store = store
        self._write_delta = checkpoint
        self._emit = emit
        self._on_first_word = on_first_word
        self._meter = meter
        self._assembler = Assembler(self._on_text, think_tags=not spec.model.always_reasons)
        self._parent = parent.id
        self._unsaved: list[events.Text] = []
        self._timer: asyncio.TimerHandle | None = None

    async def run(self, permit: Permit, messages: list[Wire], spent: float) -> Node:
        reply, assembler = self._meter.reply, self._assembler
        try:
            await permit.send(self._meter, messages, assembler, self._on_retry, spent=spent)
        except asyncio.CancelledError:
            if assembler.billed:
                self._finish("complete" if assembler.finish_reason else "stopped")
            raise
        except KimiError as error:
            if assembler.billed:
                reply.set_problem(error)
                self._finish("failed")
            raise
        if assembler.unreadable:
            reply.set_problem(
                phrase_n(
                    "{count} event from the server could not be read; text may be missing.",
                    "{count} events from the server could not be read; text may be missing.",
                    assembler.unreadable,
                )
            )
        return self._finish("complete")

    def _on_retry(self, retry: Retry) -> None:
        self._emit(events.Retrying(self._run_id, retry))

    def _begin(self) -> Node:
        if self.node is None:
            meter = self._meter
            meter.identify(self._assembler)
            meter.reply.echo = self._assembler.echo()
            message = Message("assistant", "", "" if self._spec.model.always_reasons else None)
            self.node = Node(meter.id, self._parent, meter.sent.time, message, reply=meter.reply)
            self._store(self.node, sync=False)  # stays "interrupted" unless it is stored again
            self._emit(events.ReplyBegan(self._run_id, self.node))
            if cut := self._spec.continues:
                self._show(cut.message.content, cut.message.reasoning_content or "")
        return self.node

    def _on_text(self, content: str, reasoning: str) -> None:
        if self.node is None:
            self._on_first_word()
            self._begin()
        self._show(content, reasoning)
        self._meter.count(content, reasoning)  # last, since a budget may stop the reply here

    def _show(self, content: str, reasoning: str) -> None:
        text = events.Text(self._run_id, content, reasoning)
        self._unsaved.append(text)
        if self._timer is None:
            loop = asyncio.get_running_loop()
            self._timer = loop.call_later(CHECKPOINT_SECONDS, self._checkpoint)
        self._emit(text)

    def _checkpoint(self) -> None:
        texts, self._unsaved, self._timer = self._unsaved, [], None
        self._meter.record()
        reply = self._meter.reply
        content = "".join(text.content for text in texts)
        reasoning = "".join(text.reasoning for text in texts)
        thought = round(reply.thinking_seconds, 1)
        self._write_delta(
            Delta(self._begin().id, content, reasoning, reply.usage, reply.cost, thought)
        )

    def _finish(self, status: Status) -> Node:
        node, assembler, reply = self._begin(), self._assembler, self._meter.reply
        if self._timer:
            self._timer.cancel()
        message = assembler.message()
        if message.reasoning_content is None:
            message.reasoning_content = node.message.reasoning_content
        if cut := self._spec.continues:
            message.content = cut.message.content + message.content
            if thought := cut.message.reasoning_content:
                message.reasoning_content = thought + (message.reasoning_content or "")
        node.message, reply.echo = message, assembler.echo()
        reply.status, reply.finish_reason = status, assembler.finish_reason
        self._store(node, sync=True)
        self._emit(events.ReplyEnded(self._run_id, node))
        return node
