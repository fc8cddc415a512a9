"""One piece of work that the user asked of a chat, from the key press to its end."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from kimi_tui.chat.progress import Progress
from kimi_tui.core.attachments import Prompt
from kimi_tui.core.messages import Node

if TYPE_CHECKING:
    from kimi_tui.chat.run import Run
    from kimi_tui.chat.turn import Turn


class Job:
    """A send, a regeneration or a compaction.

    `prompt` is held here until it is in the session, and `replacing` is the prompt that it edits.
    A job that is `behind` another is queued: it goes on from where that one ends.
    """

    def __init__(
        self,
        origin: str | None,
        prompt: Prompt | None = None,
        replacing: Node | None = None,
        behind: Job | None = None,
    ) -> None:
        self.prompt = prompt
        self.replacing = replacing
        self.behind = behind
        # Queued on a version that the reader has only stepped to, it stays with that one.
        stepped_to = (r for r in behind.runs if r.tip.id == origin != behind.tip) if behind else ()
        self._behind_run = next(iter(stepped_to), None)
        self.turn: Turn | None = None
        self.picked: Run | None = None
        self.task: asyncio.Task[bool] | None = None
        self.own_progress = Progress()
        self._origin = origin
        self._news = asyncio.Event()

    @property
    def runs(self) -> tuple[Run, ...]:
        return self.turn.runs if self.turn else ()

    @property
    def followed(self) -> Run | None:
        """The version to go on from: the one picked, else the first that has or may get a reply."""
        hopeful = (run for run in self.runs if run.replies or not run.result)
        return self.picked or next(hopeful, None) or next(iter(self.runs), None)

    @property
    def tip(self) -> str | None:
        """The end of the branch that it will write on."""
        if run := self.followed:
            return run.tip.id
        if self.behind:
            return self._behind_run.tip.id if self._behind_run else self.behind.tip
        return self._origin

    @property
    def parent(self) -> str | None:
        """The node that its prompt will follow."""
        return self.replacing.parent if self.replacing else self.tip

    @property
    def progress(self) -> Progress:
        """Of the followed run or, once that has ended, of another that has not."""
        running = (run for run in (self.followed, *self.runs) if run and not run.result)
        run = next(running, None)
        return run.progress if run else self.own_progress

    def writes_at(self, node_id: str | None) -> bool:
        if self.turn:
            return any(run.tip.id == node_id and not run.result for run in self.runs)
        return self.tip == node_id

    def stop(self) -> None:
        # A second cancellation would interrupt the saving of what has come.
        if self.task and not self.task.cancelling():
            self.task.cancel()

    def wake_followers(self) -> None:
        self._news.set()
        self._news = asyncio.Event()

    async def wait_for_turn(self) -> bool:
        """Wait for the job ahead. False if it ended with nothing to go on from."""
        if ahead := self.behind:
            while (went_well := ahead._outcome(self._behind_run)) is None:
                await ahead._news.wait()
            if not went_well:
                return False
            self._origin, self.behind, self.own_progress = self.tip, None, Progress()
        return True

    def _outcome(self, run: Run | None) -> bool | None:
        if run := run or self.followed:
            return run.result.answered if run.result else None
        if self.task and self.task.done():
            return not self.task.cancelled() and not self.task.exception() and self.task.result()
        return None
