"""Showing a change to the user's files before it is made, making it, and taking it back."""

import asyncio
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from kimi_tui.app.controller import ChatController
from kimi_tui.core.errors import KimiError
from kimi_tui.core.formats import moment, plural
from kimi_tui.project.preview import FilePreview, preview, shown_name
from kimi_tui.project.undo import KEPT_DAYS, Command, Record
from kimi_tui.project.writer import Plan, Writer
from kimi_tui.render.document import Document
from kimi_tui.render.layout.viewport import Blocks
from kimi_tui.render.model import Span, line
from kimi_tui.ui.dialogs.host import Dialogs
from kimi_tui.ui.dialogs.working import wait_for

T = TypeVar("T")

_RECENT_SECONDS = 600  # an older write may not be the one that the user has in mind
_LATER_CHANGES = "This also takes back changes made since. /restore can bring those back."


class Files:
    """The writer, as one chat's commands use it."""

    def __init__(self, controller: ChatController, dialogs: Dialogs, data_folder: Path) -> None:
        self._controller = controller
        self._dialogs = dialogs
        self._writer = Writer(data_folder)

    async def prepare(self, function: Callable[[], T], text: str = "Reading files…") -> T | None:
        """Slow work that changes nothing. The result is None if the user cancelled it."""
        return await wait_for(function, text, self._dialogs, self._controller)

    async def agree(self, plan: Plan, title: str, yes: str, warning: str = "") -> bool:
        """Show what would change, and ask."""
        items = await self.prepare(partial(_previews, plan), "Working out what would change…")
        if items is None:
            return False
        if warning:
            items.insert(0, [line(Span(warning, "warning")), line()])
        return await self._dialogs.choose(title, items, (yes, "Cancel"), large=True) == 0

    async def write(self, plan: Plan, command: Command, done: str, note: str = "") -> None:
        # Not detached: quitting must wait for a write, so that it leaves no change half made.
        await asyncio.to_thread(self._writer.write, plan, command)
        if plan.replaces or command == "apply":
            way_back = "/restore" if command == "export" else f"/{command} undo"
            done += f". {way_back} takes it back for {KEPT_DAYS} days."
        await self._report(f"{done.removesuffix('.')}. {note}" if note else done)

    async def _report(self, text: str) -> None:
        self._controller.say(text, "success")
        await self._controller.attaching.check()

    async def undo(self, command: Command) -> None:
        """Take back the last write by this command in this project."""
        if (record := self._writer.kept.latest(command)) is None:
            raise KimiError(
                f"There is no /{command} of the last {KEPT_DAYS} days to undo in this project. "
                "/restore lists all that can be taken back."
            )
        await self._take_back(record, ask=time.time() - record.time > _RECENT_SECONDS)

    async def restore(self) -> None:
        if not (records := self._writer.kept.records()):
            raise KimiError(f"No file was saved, changed or replaced in the last {KEPT_DAYS} days.")
        options = [(record, _names(record), _origin(record)) for record in records]
        intro = f"Choose what to take back. Each is kept for {KEPT_DAYS} days."
        if record := await self._dialogs.pick("Restore files", options, intro=intro):
            await self._take_back(record, ask=True)

    async def _take_back(self, record: Record, *, ask: bool) -> None:
        if not (undoing := await self.prepare(partial(self._writer.plan_undo, record))):
            return
        title, steps = f"Undo the {_origin(record)}?", undoing.plan.steps
        must_ask = steps and (ask or undoing.edited)
        warning = _LATER_CHANGES if undoing.edited else ""
        if must_ask and not await self.agree(undoing.plan, title, "Undo", warning):
            return
        await asyncio.to_thread(self._writer.undo, undoing)
        done = f"Restored {plural(len(steps), 'file')}: {_names(record)}"
        await self._report(done if steps else "The files are already as they were before it.")


def _names(record: Record) -> str:
    first, others = shown_name(Path(os.fsdecode(record.paths[0]))), len(record.paths) - 1
    return f"{first} and {others} more" if others else first


def _origin(record: Record) -> str:
    return f"/{record.command} of {moment(record.time)}"


def _previews(plan: Plan) -> list[Blocks]:
    return [item for file in preview(plan) for item in _preview(file)]


def _preview(file: FilePreview) -> list[Blocks]:
    was = f" from {file.old_name}" if file.old_name else ""
    facts = Span(f"  {file.kind}{was}  +{file.added} −{file.removed}", "muted")
    diff = Document(file.diff, "diff")
    len(diff)  # this scans it here, where a long one does not hold up the screen
    return [[line(Span(file.name, "bold"), facts)], diff, [line()]]
