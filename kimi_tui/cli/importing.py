"""The `import` command, with its progress display and final summary."""

import sys
import time

from kimi_tui.cli import Args
from kimi_tui.cli.output import show_progress, warn
from kimi_tui.cli.wiring import open_workspace
from kimi_tui.core.files import user_path
from kimi_tui.core.language import joined, phrase, phrase_n, tr, tr_n
from kimi_tui.transfer.foreign.run import Tally
from kimi_tui.transfer.importer import import_file

_LOSSES_NAMED = 20
_TERMINAL_SECONDS, _LOG_SECONDS = 0.2, 3.0


class _Meter:
    """Shows progress.

    On a terminal it rewrites one line; in a log it adds a line every few seconds.
    """

    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._interval = _TERMINAL_SECONDS if self._on_terminal else _LOG_SECONDS
        self._shown_at = time.monotonic()

    def show(self, tally: Tally) -> None:
        if time.monotonic() - self._shown_at < self._interval:
            return
        self._shown_at = time.monotonic()
        text = tr_n(
            "Importing: {percent}, {count} chat",
            "Importing: {percent}, {count} chats",
            tally.chats.total(),
            percent=f"{tally.fraction:.0%}",
        )
        if self._on_terminal:
            show_progress(text)
        else:
            warn(text)

    def clear(self) -> None:
        if self._on_terminal:
            show_progress("")


def run(args: Args) -> int:
    meter = _Meter()
    tally = Tally(meter.show)
    try:
        _, lost = import_file(open_workspace(args), user_path(args["file"]), tally)
    finally:
        # Chats stored before a ctrl+c or a full disk are kept, so print their ids in any case.
        meter.clear()
        for session_id in tally.new_ids:
            print(session_id)
    if tally.chats:
        warn(_summary(tally))
    if lost:
        more = len(lost) - _LOSSES_NAMED
        rest = phrase("and {number} more", number=f"{more:,}") if more > 0 else ""
        warn(tr("Not carried over: {things}.", things=joined("; ", [*lost[:_LOSSES_NAMED], rest])))
    for fault in tally.faults:
        warn(tr("The import could not read everything: {reason}.", reason=fault))
    return 1 if tally.faults else 0


def _summary(tally: Tally) -> str:
    chats = tally.chats
    grown, unchanged, skipped = chats["grown"], chats["unchanged"], chats["skipped"]
    counts = [
        phrase_n("{count} new chat", "{count} new chats", chats["new"]),
        phrase("{number} with new messages", number=f"{grown:,}") if grown else "",
        phrase("{number} already here", number=f"{unchanged:,}") if unchanged else "",
        phrase("{number} skipped", number=f"{skipped:,}") if skipped else "",
        phrase("{number} empty", number=f"{tally.empty:,}") if tally.empty else "",
    ]
    return tr("{sentence}.", sentence=joined(", ", counts))
