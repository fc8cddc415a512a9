"""Taking the code out of an answer."""

from kimi_tui.core import figures
from kimi_tui.core.errors import KimiError, UsageError
from kimi_tui.core.text import one_line
from kimi_tui.render.document import Document
from kimi_tui.ui.actions.message import target
from kimi_tui.ui.actions.writing import copy_text
from kimi_tui.ui.dialogs.host import Dialogs
from kimi_tui.ui.link.app import TerminalApp
from kimi_tui.ui.pane.pane import Pane


async def copy_code(pane: Pane, dialogs: Dialogs, app: TerminalApp, number: str) -> None:
    blocks = Document(target(pane).body.text).code_blocks()
    if not blocks:
        raise KimiError("This message has no code block.")
    options = [
        (
            str(n),
            f"{n}  {one_line(code, 40)}",
            f"{language} {figures.plural(code.count(chr(10)) + 1, 'line')}",
        )
        for n, (language, code) in enumerate(blocks, 1)
    ]
    if number and number not in (option[0] for option in options):
        raise UsageError(f"Give a number from 1 to {len(blocks)}.")
    if chosen := number or ("1" if len(blocks) == 1 else await dialogs.pick("Copy code", options)):
        await copy_text(pane.controller, app, blocks[int(chosen) - 1][1])
