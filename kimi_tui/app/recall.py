"""Stepping through earlier prompts, attachments included, as a shell steps through its history."""

import asyncio
from collections.abc import Callable

from kimi_tui.app.draft import Draft
from kimi_tui.chat.chat import Chat
from kimi_tui.chat.sessions import recent_prompts
from kimi_tui.core.attachments import Prompt, Upload, merged
from kimi_tui.core.messages import Node
from kimi_tui.store.library import Library


def prompt_of(node: Node, read_blob: Callable[[str], bytes | None]) -> Prompt:
    """Rebuild a sent message's prompt, with the content of its attachments."""
    kept = node.kept_attachments
    uploads = (Upload(a, data) for a in kept if (data := read_blob(a.sha256)) is not None)
    return Prompt(node.message.content, tuple(uploads))


class Recall:
    """Steps through this chat's prompts, and then through the text of other chats' prompts.

    It acts only while the box has no text, or still shows what was last recalled.
    """

    def __init__(self, chat: Chat, library: Library, draft: Draft) -> None:
        self.last_command = ""  # if it came after the last prompt
        self._chat, self._library = chat, library
        self._draft = draft
        self._earlier: list[Node | str] = []  # newest first
        self._position = -1
        self._before = Prompt()
        self._shown: Prompt | None = None
        self._from_other_chats: asyncio.Task[None] | None = None

    def step(self, by: int) -> bool:
        """Recall the previous (-1) or next (1) prompt. Returns whether the key was handled."""
        if self._draft.prompt != self._shown:
            if self._draft.text or by > 0:
                return False
            self._start()
        position = self._position - by
        if position < len(self._earlier):
            self._show(position)
        elif self._from_other_chats is None:
            self._from_other_chats = asyncio.create_task(self._go_on_in_other_chats())
        return True

    def _start(self) -> None:
        prompts = (node for node in reversed(self._chat.tree.nodes.values()) if node.is_typed)
        latest: dict[object, Node] = {}
        for node in prompts:
            latest.setdefault((node.message.content, node.attachments), node)
        self._earlier, self._position, self._from_other_chats = [*latest.values()], -1, None
        if self.last_command:
            self._earlier.insert(0, self.last_command)
        self._before = self._shown = self._draft.prompt

    def _show(self, position: int) -> None:
        if position < 0:
            self._draft.put(self._before)
            self._shown = None
            return
        earlier, read_blob = self._earlier[position], self._chat.blobs.get
        prompt = Prompt(earlier) if isinstance(earlier, str) else prompt_of(earlier, read_blob)
        is_command = position == 0 and earlier == self.last_command
        put = self._draft.put if is_command else self._draft.put_message
        put(merged([prompt, self._before]))
        self._position, self._shown = position, self._draft.prompt

    async def _go_on_in_other_chats(self) -> None:
        earlier = self._earlier
        texts = await asyncio.to_thread(recent_prompts, self._library)
        known = {item.message.content for item in earlier if isinstance(item, Node)}
        end = len(earlier)
        earlier += (text for text in texts if text not in known)
        is_waiting = earlier is self._earlier and self._draft.prompt == self._shown
        if is_waiting and self._position == end - 1 and len(earlier) > end:
            self._show(end)
