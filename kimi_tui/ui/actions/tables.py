"""Finding the tables in an answer, and copying one for a spreadsheet."""

import itertools

from kimi_tui.core.errors import KimiError, UsageError
from kimi_tui.core.language import joined, local, phrase, tr, tr_n
from kimi_tui.core.settings import one_of
from kimi_tui.core.text import one_line
from kimi_tui.project.tables import Table, delimited, has_codes
from kimi_tui.render.layout.prose import prose_spans
from kimi_tui.render.markdown import links
from kimi_tui.render.markdown.scanner import Scanner
from kimi_tui.render.markdown.table import cells
from kimi_tui.render.model import References
from kimi_tui.ui import desktop
from kimi_tui.ui.actions import message
from kimi_tui.ui.dialogs.host import Dialogs
from kimi_tui.ui.pane.pane import Pane
from kimi_tui.ui.terminal.app import TerminalApp

CODES_WARNING = phrase(
    "A spreadsheet may drop zeros or digits from codes such as 00501; .xlsx keeps them."
)


def tables_in(text: str, *, finished: bool = True) -> list[Table]:
    """The tables in a Markdown text.

    This does not use `Document`, which cuts very long lines and so would cut a table's rows.
    """
    scanner = Scanner("markdown")
    for line in text.rstrip().split("\n"):
        scanner.feed(line.removesuffix("\r"))
    ending = scanner.ending("", joined=False)
    blocks = [*scanner.blocks, *ending.blocks]
    found: list[list[list[str]]] = []
    for block in blocks:
        if block.kind == "table":
            if block.opens:
                found.append([])
            references = links.used(block.text, ending.definitions)
            found[-1].append([_plain(c, references) for c in cells(block.text, len(block.info))])
    is_cut = not finished and bool(blocks) and blocks[-1].kind == "table"
    return [Table(rows, whole=not (is_cut and rows is found[-1])) for rows in found]


def _plain(cell: str, references: References) -> str:
    """A cell's text without Markdown markup.

    Strikethrough marks are kept, because they change the meaning, and formulas stay as TeX.
    """
    spans = prose_spans(cell, "", references, maths_source=True)
    runs = itertools.groupby(spans, lambda span: "~~" if "strike" in span.style.split() else "")
    return "".join(mark + "".join(span.text for span in run) + mark for mark, run in runs).strip()


def tables_of(pane: Pane) -> list[Table]:
    entry = message.target(pane)
    entry.catch_up()
    was_cut = bool(entry.node.reply and entry.node.reply.was_cut)
    return tables_in(entry.body.text, finished=not (entry.live or was_cut))


def table_option(position: int, table: Table) -> tuple[Table, str, str]:
    """A table as an option for a picker: the value, its label and a detail."""
    heading = one_line(" | ".join(table.rows[0]), 34)
    label = tr("table {number}  {heading}", number=position, heading=heading)
    rows = tr_n("{count} row", "{count} rows", len(table.rows) - 1)
    return table, label, rows if table.whole else tr("{size}, incomplete", size=rows)


async def choose_table(pane: Pane, dialogs: Dialogs, title: str, number: str) -> Table | None:
    if not (tables := tables_of(pane)):
        raise KimiError(phrase("This message has no table."))
    if number:
        if number not in map(str, range(1, len(tables) + 1)):
            raise UsageError(phrase("Give a table's number, from 1 to {last}.", last=len(tables)))
        return tables[int(number) - 1]
    if len(tables) == 1:
        return tables[0]
    return await dialogs.pick(title, [table_option(*pair) for pair in enumerate(tables, 1)])


async def copy(pane: Pane, dialogs: Dialogs, app: TerminalApp, text: str) -> None:
    """Copy the whole message or, given `table [NUMBER]`, one table as tab-separated text."""
    if not text:
        await message.copy(pane, app)
        return
    word, _, number = text.partition(" ")
    one_of(word, ("table",))
    if table := await choose_table(pane, dialogs, tr("Copy a table"), number.strip()):
        said = await desktop.copy(app, delimited(table).removesuffix("\n"))
        pane.controller.say(local(joined(" ", [said, CODES_WARNING])) if has_codes(table) else said)
