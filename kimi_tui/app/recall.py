"""Stepping through earlier prompts, attachments included, as a shell steps through its history."""

from collections.abc import Callable

from kimi_tui.app.draft import Draft
from kimi_tui.chat.chat import Chat
from kimi_tui.core.attachments import Prompt, Upload, merged
from kimi_tui.core.messages import Node


def prompt_of(node: Node, read_blob: Callable[[str], bytes | None]) -> Prompt:
    """A sent message as it was before it was sent."""
    kept = (attachment for attachment in node.attachments if not node.dropped(attachment))
    uploads = (Upload(a, data) for a in kept if (data := read_blob(a.sha256)) is not None)
    return Prompt(node.message.content, tuple(uploads))


class Recall:
    """It acts only while the box has no text, or still shows what was last recalled."""

    def __init__(self, chat: Chat, draft: Draft) -> None:
        self._chat = chat
        self._draft = draft
        self._earlier: list[Node] = []
        self._position = 0
        self._before = Prompt()
        self._shown: Prompt | None = None

    def step(self, by: int) -> bool:
        """Whether the key was used."""
        draft = self._draft
        if draft.prompt != self._shown:
            if draft.text or by > 0:
                return False
            self._start()
        position = self._position + by
        if 0 <= position < len(self._earlier):
            read_blob = self._chat.workspace.library.blobs.get
            draft.put(merged([prompt_of(self._earlier[position], read_blob), self._before]))
            self._position, self._shown = position, draft.prompt
        elif position == len(self._earlier):
            draft.put(self._before)
            self._shown = None
        return True

    def _start(self) -> None:
        prompts = [node for node in self._chat.tree.nodes.values() if node.role == "user"]
        latest = {(node.message.content, node.attachments): node for node in prompts}
        wanted = {node.id for node in latest.values()}
        self._earlier = [node for node in prompts if node.id in wanted]
        self._position, self._before = len(self._earlier), self._draft.prompt
