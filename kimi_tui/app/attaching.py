"""Bringing files and commands' output into a chat's draft, and following files that change."""

import asyncio
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from kimi_tui.app import news
from kimi_tui.app.draft import Draft, with_uploads
from kimi_tui.attach import paths
from kimi_tui.attach.bundles import holds_differences
from kimi_tui.attach.content import text_upload
from kimi_tui.chat import history
from kimi_tui.chat.chat import Chat
from kimi_tui.core.attachments import Attachment, Prompt, Upload
from kimi_tui.core.errors import KimiError
from kimi_tui.core.text import one_line

if TYPE_CHECKING:
    from kimi_tui.attach.tracking.changes import ChangeTracker
    from kimi_tui.attach.tracking.comparison import Changes


class Read(NamedTuple):
    """With a `doubt`, the user should look at the message before it goes."""

    prompt: Prompt
    doubt: str = ""


def attachments_sent(chat: Chat, up_to: str | None) -> list[Attachment]:
    """Those that the model gets with the branch up to this node, oldest first."""
    path = chat.tree.path(up_to)
    if not (holders := [node for node in path if node.attachments]):
        return []
    left_out = history.unsent(path, chat.tree.summary_for(path))
    kept = (node for node in holders if node.id not in left_out)
    return [a for node in kept for a in node.kept_attachments]


def only_new(
    tracker: "ChangeTracker", sent: list[Attachment], prompt: Prompt, uploads: Sequence[Upload]
) -> tuple[Prompt, list[str]]:
    """The prompt with what the model lacks of these uploads, and the names of those it has whole.

    This blocks.
    """
    from kimi_tui.attach.tracking.repeats import without_repeats

    changes = tracker.only_differences(sent, uploads)
    sources = {upload.attachment.source for upload in uploads} - {""}
    others = tuple(u for u in prompt.uploads if u.attachment.source not in sources)
    together = with_uploads(Prompt(prompt.text, others), changes.uploads)
    return replace(together, uploads=without_repeats(together.uploads)), changes.unchanged


def _read_all(words: Iterable[str]) -> list[Upload]:
    return [upload for word in words for upload in paths.attach(word)]


def _rebased(tracker: "ChangeTracker", sent: list[Attachment], prompt: Prompt) -> Prompt:
    """Differences are worked out again, or give way to the whole if the copy has gone."""
    differences = [upload for upload in prompt.uploads if holds_differences(upload)]
    whole = [upload for upload in prompt.uploads if upload not in differences]
    sources = {upload.attachment.source for upload in differences}
    held = sources & {attachment.source for attachment in sent}
    fresh = [u for u in tracker.check(sent).uploads if u.attachment.source in held] if held else []
    others = [u for u in whole if u.attachment.source not in sources] + _read_all(
        sorted(sources - held)
    )
    return Prompt(prompt.text, (*fresh, *tracker.only_differences(sent, others, fresh).uploads))


class Attaching:
    """`changes` is how the attached files differed from the model's copies when last checked.

    `queued` gives the uploads that wait ahead of the draft.
    """

    def __init__(
        self, chat: Chat, draft: Draft, queued: Callable[[], list[Upload]], announce: news.Announce
    ) -> None:
        self.changes: Changes | None = None
        self._chat, self._draft, self._queued, self._announce = chat, draft, queued, announce
        self._command: asyncio.Task[object] | None = None
        self._previews: set[asyncio.Task[None]] = set()
        self._refreshed: tuple[Upload, ...] = ()
        self._one_at_a_time = asyncio.Lock()

    @cached_property
    def _tracker(self) -> "ChangeTracker":
        from kimi_tui.attach.tracking.changes import ChangeTracker

        return ChangeTracker(self._chat.blobs.get)

    def _sent(self) -> list[Attachment]:
        edited = self._draft.editing
        return attachments_sent(self._chat, edited.parent if edited else self._chat.tree.head)

    def _say(self, text: str, style: str = "warning") -> None:
        self._announce(news.Notice(text, style))

    async def attach(self, words: Sequence[str]) -> None:
        """All of them or, if one cannot be read, none."""
        if words:
            with self._draft.waiting_for("Reading the attachment…"):
                uploads = await asyncio.to_thread(_read_all, words)
                for upload in uploads:
                    self._draft.tie(upload.attachment.source, None)
                await self.add(uploads)

    def preview_mention(self, path: str) -> None:
        """Show the chip of a mention that was just completed, and so its price."""
        from kimi_tui.attach.mentions import as_mention

        async def read() -> None:
            try:
                uploads = await asyncio.to_thread(paths.attach, path)
                if as_mention(path)[1:] in self._draft.text:  # or it has been sent already
                    await self.add(uploads)
                    self._draft.tie(paths.source_of(path), as_mention(path)[1:])
            except KimiError as error:
                self._say(str(error), "error")

        task = asyncio.create_task(read())
        self._previews.add(task)
        task.add_done_callback(self._previews.discard)

    async def add(self, uploads: Sequence[Upload]) -> None:
        """Raises, and adds nothing, if the message could then not be sent."""
        async with self._one_at_a_time:
            before = Prompt("", self._draft.uploads)
            after, unchanged = await asyncio.to_thread(
                only_new, self._tracker, self._sent(), before, uploads
            )
            await asyncio.to_thread(paths.check_prompt, after, self._chat.spec.model.window)
            self._draft.swap_uploads(before.uploads, after.uploads)
        self._draft.declined -= {upload.attachment.source for upload in uploads}
        if unchanged:
            self._say(f"The model has {one_line(', '.join(unchanged))} as it is now.", "muted")
        for note in filter(None, (upload.note for upload in uploads)):
            self._say(note)

    async def read_mentions(
        self, prompt: Prompt, after: str | None, declined: Collection[str]
    ) -> Read:
        """A mention gives the file as it is now, in place of any chip that was read earlier."""
        if not any(sign in prompt.text for sign in "@＠"):
            return Read(prompt)
        from kimi_tui.attach.mentions import find_mentions

        found, missing = await asyncio.to_thread(find_mentions, prompt.text)
        if missing and self._draft.hold_once(f"@{prompt.text}"):
            names = one_line(", ".join(missing))
            return Read(prompt, f"There is no file {names}. Enter again sends it all the same.")
        words = [word for word in found if paths.source_of(word) not in declined]
        if not words:
            return Read(prompt)
        uploads = await asyncio.to_thread(_read_all, words)
        sent = attachments_sent(self._chat, after)
        whole, _ = await asyncio.to_thread(only_new, self._tracker, sent, prompt, uploads)
        seen = {upload.attachment.source for upload in prompt.uploads}
        unseen = [upload for upload in whole.uploads if upload.attachment.source not in seen]
        if any(
            upload.attachment.files > 1 or _is_folder(upload) or upload.note for upload in unseen
        ):
            notes = " ".join(upload.note for upload in unseen)
            return Read(whole, f"{notes} Check the size, then send again.".strip())
        return Read(whole)

    # Files that change

    async def rebased(self, prompt: Prompt, after: str | None) -> Prompt:
        """The prompt's files against what the model has by now: a compaction changes that."""
        if not any(upload.attachment.origin for upload in prompt.uploads):
            return prompt
        sent = attachments_sent(self._chat, after)
        return await asyncio.to_thread(_rebased, self._tracker, sent, prompt)

    async def check(self, *, afresh: bool = False) -> None:
        """Only files that were sent from this machine are looked at, and nothing is added."""
        sent, changes = self._sent(), None
        if any(attachment.origin and attachment.origin.path for attachment in sent):
            drafted = (u for u in self._draft.uploads if not (afresh and u in self._refreshed))
            pending = [*self._queued(), *drafted]
            changes = await asyncio.to_thread(self._tracker.check, sent, pending)
        before, self.changes = self.changes, changes
        if (before and before.uploads) != (changes and changes.uploads):
            self._announce(news.DraftChanged())

    async def refresh(self) -> None:
        with self._draft.waiting_for("Looking for changes…"):
            async with self._one_at_a_time:
                await self.check(afresh=True)  # a second refresh replaces the first
                changes, self.changes = self.changes, None
                if changes is None:
                    raise KimiError(
                        "The model holds no file, and a summary keeps none. Use /attach."
                    )
                together = Prompt("", (*self._draft.uploads, *changes.uploads))
                paths.check_prompt(together, self._chat.spec.model.window)
                self._draft.swap_uploads(self._refreshed, ())
                self._draft.swap_uploads((), changes.uploads)
                self._refreshed = changes.uploads
        done = f"{changes.summary}: the differences go with your next message."
        self._say(done if changes.summary else "No attached file has changed.", "muted")
        for problem in changes.problems:
            self._say(problem)

    # The user's own command

    @property
    def runs_command(self) -> bool:
        return self._command is not None

    async def run(self, command: str) -> None:
        if self._command:
            raise KimiError("A command is still running. /stop ends it.")
        name = f"$ {one_line(command, 28)}"
        task = asyncio.create_task(self._chat.toolbox.run_shell(command))
        self._command = task
        try:
            with self._draft.waiting_for(f"Running {name}…"):
                await asyncio.wait([task])
        finally:
            self._command = None
            task.cancel()
        if task.cancelled():
            self._say("The command was stopped, and nothing is attached.", "muted")
            return
        ran = task.result()
        upload = text_upload("paste", name, ran.text)
        remark = f"{ran.ending}, cut" if ran.cut else ran.ending
        self._draft.attach([replace(upload, attachment=replace(upload.attachment, remark=remark))])

    def stop_command(self) -> None:
        if self._command:
            self._command.cancel()


def _is_folder(upload: Upload) -> bool:
    return upload.attachment.kind == "folder" and os.path.isdir(upload.attachment.source)
