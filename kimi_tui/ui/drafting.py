"""Everything written and not yet sent: the text, its attachments and the queue."""

import asyncio
from collections.abc import Iterable

from kimi_tui.attach.content import paste_upload
from kimi_tui.chat.chat import Chat
from kimi_tui.core.attachments import Prompt, Upload
from kimi_tui.core.messages import Node
from kimi_tui.core.text import safe
from kimi_tui.ui.completion import Suggestion, suggest
from kimi_tui.ui.widgets.composer import Composer

SAVE_DELAY = 0.5
_NEW = "new"


def _merged(prompts: Iterable[Prompt]) -> Prompt:
    kept = [prompt for prompt in prompts if prompt]
    uploads = dict.fromkeys(upload for prompt in kept for upload in prompt.uploads)
    return Prompt("\n\n".join(prompt.text for prompt in kept if prompt.text), tuple(uploads))


class Drafting:
    """What is saved includes the queue and any draft set aside, so a crash loses none of it.

    A prompt stays first in `queue` until it is in the session.
    """

    def __init__(self, composer: Composer, chat: Chat) -> None:
        self.composer = composer
        self.uploads: list[Upload] = []
        self.queue: list[Prompt] = []
        self.mentioned: set[str] = set()
        self.editing: Node | None = None
        self.loading = 0
        self.suggestions: list[Suggestion] = []
        self.highlighted = 0
        self._chat = chat
        self._name = ""
        self._aside: list[Prompt] = []
        self._suggested_for: tuple[str, str] | None = None
        self._recalled: list[str] = []
        self._timer: asyncio.TimerHandle | None = None

    @property
    def prompt(self) -> Prompt:
        return Prompt(self.composer.text, tuple(self.uploads))

    def put(self, prompt: Prompt) -> None:
        """Text with controls becomes a chip: the text box would send them to the terminal."""
        if safe(prompt.text) != prompt.text:
            prompt = Prompt("", (paste_upload(prompt.text), *prompt.uploads))
        self.composer.put(prompt.text)
        self.uploads = list(prompt.uploads)
        self.dismiss_suggestions()
        self.save_soon()

    def put_text(self, text: str) -> None:
        """Replace the text and keep the attachments."""
        self.put(Prompt(text, tuple(self.uploads)))

    def take(self) -> Prompt:
        prompt = self.prompt
        self.put(Prompt())
        self.mentioned, self._recalled = set(), []
        return prompt

    def add(self, upload: Upload) -> None:
        if upload not in self.uploads:
            self.uploads.append(upload)
        self.save_soon()

    def take_back(self) -> None:
        """Return the queue to the text box, ahead of whatever is there."""
        queue, self.queue = self.queue, []
        if queue and self._aside:
            self._aside[0] = _merged([*queue, self._aside[0]])
        elif queue:
            self.put(_merged([*queue, self.prompt]))

    def set_aside(self, meanwhile: Prompt) -> None:
        """Lend the text box to an edit or a search."""
        self._aside.append(self.prompt)
        self.put(meanwhile)

    def bring_back(self) -> None:
        self.put(self._aside.pop())

    def open(self, chat: Chat) -> None:
        self._chat, self._name = chat, self._draft_name(chat)
        self._aside, self.queue, self.editing, self._recalled = [], [], None, []
        self.put(chat.workspace.library.drafts.load(self._name))
        self.composer.history.clear()

    @staticmethod
    def _draft_name(chat: Chat) -> str:
        return chat.session.id if chat.tree.nodes else _NEW

    def save_soon(self) -> None:
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(SAVE_DELAY, self.save)

    def save(self) -> bool:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        # The other window owns the draft of a session that is only being viewed.
        if not self._name or self._chat.session.read_only:
            return False
        drafts, name = self._chat.workspace.library.drafts, self._draft_name(self._chat)
        if name != self._name:
            drafts.save(self._name, Prompt())
            self._name = name
        return drafts.save(name, self.everything)

    @property
    def everything(self) -> Prompt:
        searching = len(self._aside) > bool(self.editing)
        return _merged([*self.queue, *self._aside, *([] if searching else [self.prompt])])

    def recall(self, step: int) -> bool:
        """Step through earlier prompts, while the box is empty or shows one unchanged."""
        text = self.composer.text
        if not text and step < 0:
            prompts = (
                n.message.content for n in self._chat.tree.nodes.values() if n.role == "user"
            )
            typed = [prompt for prompt in prompts if prompt and safe(prompt) == prompt]
            self._recalled = [*reversed(dict.fromkeys(reversed(typed))), ""]
        if text not in self._recalled:
            return False
        index = self._recalled.index(text) + step
        if 0 <= index < len(self._recalled):
            self.put_text(self._recalled[index])
        return True

    def update_suggestions(self) -> None:
        state = self.composer.text, self.composer.before_cursor
        if state != self._suggested_for:
            self._suggested_for = state
            self.suggestions, self.highlighted = suggest(*state), 0

    def dismiss_suggestions(self) -> None:
        self._suggested_for = self.composer.text, self.composer.before_cursor
        self.suggestions = []
