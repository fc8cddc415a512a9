"""Taking the code out of an answer: to the clipboard, to a file, or as a diff to the project."""

import re
from functools import partial

from kimi_tui.attach.paths import split_paths
from kimi_tui.chat.run.turn import CONTINUE
from kimi_tui.core.errors import KimiError, UsageError
from kimi_tui.core.formats import plural
from kimi_tui.core.messages import Node
from kimi_tui.core.settings import one_of
from kimi_tui.core.text import one_line
from kimi_tui.project.block import CodeBlock
from kimi_tui.project.files import working_folder
from kimi_tui.project.patch.plan import plan_patch
from kimi_tui.project.preview import shown_name
from kimi_tui.project.save import plan_save, suggest_name
from kimi_tui.render.document import Document
from kimi_tui.ui.actions.files import Files
from kimi_tui.ui.actions.message import target
from kimi_tui.ui.actions.writing import copy_text
from kimi_tui.ui.dialogs.host import Dialogs
from kimi_tui.ui.pane.pane import Pane
from kimi_tui.ui.terminal.app import TerminalApp

_GO_ON = re.compile(
    r"(?:please |请)?(?:continue|go on|keep going|继续|接着写).{0,8}", re.IGNORECASE
)


def _blocks(pane: Pane) -> list[CodeBlock]:
    entry = target(pane)
    entry.catch_up()
    finished = not (entry.live or _was_cut(entry.node))
    listings = Document(entry.body.text).listings(finished=finished)
    if not listings:
        raise KimiError("This message has no code block.")
    blocks = [CodeBlock(code.language, code.source, code.name, code.whole) for code in listings]
    if _continues_a_block(blocks[0], pane.controller.chat.tree.path(entry.node.parent)):
        blocks[0] = blocks[0]._replace(whole=False)
    return blocks


def _was_cut(node: Node) -> bool:
    return bool(node.reply and node.reply.was_cut)


def _continues_a_block(block: CodeBlock, above: list[Node]) -> bool:
    """Asked to go on, a model may put the rest of a cut block into a new pair of fences."""
    if len(above) < 2:
        return False
    answer, prompt = (node.message.content.strip() for node in above[-2:])
    if prompt != CONTINUE and not _GO_ON.fullmatch(prompt):
        return False
    cut = [code.source for code in Document(answer).listings()[-1:] if not code.whole]
    # It may also have started again from the first line.
    return bool(cut) and not block.text.startswith(cut[0].partition("\n")[0])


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
        state = "" if block.whole else ", not whole"
        label = f"{position}  {one_line(block.name or block.text, 40)}"
        options.append((block, label, f"{block.language} {lines}{state}"))
    return await dialogs.pick(title, options)


async def copy_code(pane: Pane, dialogs: Dialogs, app: TerminalApp, number: str) -> None:
    if block := await _choose(_blocks(pane), dialogs, "Copy code", number):
        await copy_text(pane.controller, app, block.text)


async def save(pane: Pane, dialogs: Dialogs, files: Files, text: str) -> None:
    if text == "undo":
        await files.undo("save")
        return
    first, _, rest = text.partition(" ")
    number, name = (first, rest.strip()) if first.isdecimal() else ("", text)
    if not (block := await _choose(_blocks(pane), dialogs, "Save code", number)):
        return
    if len(words := split_paths(name)) == 1:
        name = words[0]  # without the quotes or backslashes of a path that was dropped
    if not (name := name or await _ask_for_name(block, dialogs)):
        return
    if not (planned := await files.prepare(partial(plan_save, block, name))):
        return
    path, plan = planned
    if not plan.steps:
        pane.controller.say(f"{path} has exactly this code already.")
    elif not plan.replaces or await files.agree(plan, "Replace this file?", "Replace"):
        await files.write(plan, "save", f"Saved {shown_name(path)}")


async def _ask_for_name(block: CodeBlock, dialogs: Dialogs) -> str:
    block.check_whole()  # the writer would refuse it, but only after the user had typed a name
    root = working_folder()
    intro = f"The file to write, in {root} unless you give a whole path:"
    return await dialogs.enter("Save code", intro, suggest_name(block, root)) or ""


async def apply(pane: Pane, files: Files, word: str) -> None:
    root = working_folder()
    if word:
        one_of(word, ("undo",))
        await files.undo("apply")
        return
    if target(pane).live:
        raise KimiError("This reply is still arriving, so its diff may not be whole. Wait for it.")
    is_part = _was_cut(target(pane).node)
    warning = "The reply was cut short, so it may have meant more changes." if is_part else ""
    if not (plan := await files.prepare(partial(plan_patch, _blocks(pane), root))):
        return
    count = plural(len(plan.steps) - len(plan.moves), "file")
    if await files.agree(plan, f"Change {count}?", "Apply", warning):
        await files.write(plan, "apply", f"Changed {count}")
