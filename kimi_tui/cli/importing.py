"""`import`: its progress, and what it says at the end."""

import sys
import time

from kimi_tui.cli.arguments import Args
from kimi_tui.cli.output import warn
from kimi_tui.cli.wiring import open_workspace
from kimi_tui.core.files import user_path
from kimi_tui.core.formats import plural
from kimi_tui.transfer.foreign.run import Tally
from kimi_tui.transfer.importer import import_file

_LOSSES_NAMED = 20
_TERMINAL_SECONDS, _LOG_SECONDS = 0.2, 3.0


class _Meter:
    """One line that is rewritten on a terminal; in a log, a new line every few seconds."""

    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._interval = _TERMINAL_SECONDS if self._on_terminal else _LOG_SECONDS
        self._shown_at = time.monotonic()

    def show(self, tally: Tally) -> None:
        if time.monotonic() - self._shown_at < self._interval:
            return
        self._shown_at = time.monotonic()
        text = f"Importing: {tally.fraction:.0%}, {plural(tally.chats.total(), 'chat')}"
        if self._on_terminal:
            self._rewrite(text)
        else:
            warn(text)

    def clear(self) -> None:
        if self._on_terminal:
            self._rewrite("")

    def _rewrite(self, text: str) -> None:
        print(f"\r{text:40}\r", end="", file=sys.stderr, flush=True)


def run(args: Args) -> int:
    meter = _Meter()
    tally = Tally(meter.show)
    try:
        _, lost = import_file(open_workspace(args), user_path(args["file"]), tally)
    finally:
        # What was stored before a ctrl+c or a full disk stays stored, so it is named too.
        meter.clear()
        for session_id in tally.new_ids:
            print(session_id)
    if tally.chats:
        warn(_summary(tally))
    if lost:
        more = len(lost) - _LOSSES_NAMED
        named = [*lost[:_LOSSES_NAMED], f"and {more:,} more"] if more > 0 else lost
        warn(f"Not carried over: {'; '.join(named)}.")
    for fault in tally.faults:
        warn(f"Not read to its end: {fault}.")
    return 1 if tally.faults else 0


def _summary(tally: Tally) -> str:
    counts = {
        "with new messages": tally.chats["grown"],
        "already here": tally.chats["unchanged"],
        "skipped": tally.chats["skipped"],
        "empty": tally.empty,
    }
    others = [f"{count:,} {what}" for what, count in counts.items() if count]
    return ", ".join([plural(tally.chats["new"], "new chat"), *others]) + "."
