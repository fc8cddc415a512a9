"""Taking the code out of an answer: to the clipboard, to a file, or as a diff to the project."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from kimi_tui.app.controller import ChatController
from kimi_tui.attach.paths import split_paths
from kimi_tui.core.errors import KimiError, UsageError
from kimi_tui.core.formats import plural
from kimi_tui.core.settings import one_of
from kimi_tui.core.text import one_line
from kimi_tui.project.block import CodeBlock
from kimi_tui.render.document import Document
from kimi_tui.render.layout.viewport import Blocks
from kimi_tui.render.model import Span, line
from kimi_tui.ui.actions.message import target
from kimi_tui.ui.actions.writing import copy_text
from kimi_tui.ui.dialogs.host import Dialogs
from kimi_tui.ui.pane.pane import Pane
from kimi_tui.ui.terminal.app import TerminalApp

if TYPE_CHECKING:
    from kimi_tui.project.patch.plan import FilePreview


def _blocks(pane: Pane) -> list[CodeBlock]:
    listings = Document(target(pane).body.text).listings()
    if not listings:
        raise KimiError("This message has no code block.")
    return [CodeBlock(code.language, code.source, code.name) for code in listings]


async def _choose(
    blocks: list[CodeBlock], dialogs: Dialogs, title: str, number: str
) -> CodeBlock | None:
    if number:
        if number not in map(str, range(1, len(blocks) + 1)):
            raise UsageError(f"Give a number from 1 to {len(blocks)}.")
        return blocks[int(number) - 1]
    if len(blocks) == 1:
        return blocks[0]
    options = []
    for position, block in enumerate(blocks, 1):
        lines = plural(block.text.count("\n") + 1, "line")
        label = f"{position}  {one_line(block.name or block.text, 40)}"
        options.append((block, label, f"{block.language} {lines}"))
    return await dialogs.pick(title, options)


async def copy_code(pane: Pane, dialogs: Dialogs, app: TerminalApp, number: str) -> None:
    if block := await _choose(_blocks(pane), dialogs, "Copy code", number):
        await copy_text(pane.controller, app, block.text)


async def save(pane: Pane, dialogs: Dialogs, text: str) -> None:
    from kimi_tui.project.save import FileExists, save_block, suggest_name

    first, _, rest = text.partition(" ")
    number, name = (first, rest.strip()) if first.isdecimal() else ("", text)
    if not (block := await _choose(_blocks(pane), dialogs, "Save code", number)):
        return
    root = Path.cwd()
    if len(words := split_paths(name)) == 1:
        name = words[0]  # without the quotes or backslashes of a path that was dropped
    intro = f"The file to write, in {root} unless you give a whole path:"
    if not (
        name := name or await dialogs.enter("Save code", intro, suggest_name(block, root)) or ""
    ):
        return
    try:
        path = await asyncio.to_thread(save_block, block, name, root)
    except FileExists as error:
        if not await dialogs.confirm("Replace this file?", str(error), "Replace"):
            return
        path = await asyncio.to_thread(save_block, block, name, root, overwrite=True)
    pane.controller.say(f"Saved {path}")


async def apply(pane: Pane, dialogs: Dialogs, word: str) -> None:
    from kimi_tui.project.patch.plan import plan_patch

    controller = pane.controller
    if word:
        one_of(word, ("undo",))
        await _undo(controller)
        return
    if target(pane).live:
        raise KimiError("This reply is still arriving, so its diff may not be whole. Wait for it.")
    plan = await asyncio.to_thread(plan_patch, _blocks(pane), Path.cwd())
    files = plural(len(plan.files), "file")
    items = [item for file in plan.files for item in _preview(file)]
    if await dialogs.choose(f"Change {files}?", items, ("Apply", "Cancel"), large=True) == 0:
        controller.applied.append(await asyncio.to_thread(plan.apply))
        controller.say(f"Changed {files}. /apply undo takes it back.", "success")
        await controller.attaching.check()


def _preview(file: "FilePreview") -> list[Blocks]:
    was = f" from {file.old_name}" if file.old_name else ""
    facts = Span(f"  {file.kind}{was}  +{file.added} −{file.removed}", "muted")
    return [[line(Span(file.name, "bold"), facts)], Document(file.diff, "diff"), [line()]]


async def _undo(controller: ChatController) -> None:
    if not controller.applied:
        raise KimiError("No diff has been applied since this chat was opened.")
    await asyncio.to_thread(controller.applied[-1].undo)
    controller.say(f"Restored {plural(len(controller.applied.pop().names), 'file')}.")
