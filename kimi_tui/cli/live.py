"""Markdown drawn in a terminal's scrollback: finished blocks once, and the rest in place."""

import asyncio

from rich.console import Console
from rich.live import Live
from rich.segment import Segment, Segments

from kimi_tui.config.themes import built_in_folder, load_theme
from kimi_tui.render.diagrams import pictures
from kimi_tui.render.document import Document
from kimi_tui.render.layout.blocks import layout, picture_wanted
from kimi_tui.render.model import Block, Span, line
from kimi_tui.render.palette import Palette


class LiveMarkdown:
    def __init__(self, maths_source: bool = False) -> None:
        self._console = Console()
        self._palette = Palette(load_theme(built_in_folder() / "terminal.toml"), page=False)
        self._document = Document(maths_source=maths_source)
        self._printed = 0
        self._waiting = ""
        self._frame: asyncio.TimerHandle | None = None
        self._live = Live(console=self._console, auto_refresh=False, transient=True)
        self._live.start()
        self._stop_listening = pictures.on_ready(lambda: self.append(""))

    def wait(self, label: str) -> None:
        self._waiting = label
        self.append("")

    def append(self, text: str) -> None:
        self._document.append(text)
        if self._frame is None:
            self._frame = asyncio.get_running_loop().call_later(0.07, self._draw)

    def _rows(self, blocks: list[Block]) -> list[list[Segment]]:
        rows = (row for block in blocks for row in layout(block, self._console.width - 1).rows)
        return [self._palette.segments(row.spans) for row in rows]

    def _before_undrawn(self, end: int, *, wait: bool) -> int:
        """The first block before `end` whose diagram is not ready: what is printed stays."""
        for index in range(self._printed, end):
            if wanted := picture_wanted(self._document[index], self._console.width - 1):
                drawing = pictures.start(*wanted)
                if wait:
                    drawing.result()  # the drawing has its own time limit
                elif not drawing.done():
                    return index
        return end

    def _draw(self, *, last: bool = False) -> None:
        self._frame, document = None, self._document
        final = self._before_undrawn(len(document) if last else document.settled(), wait=last)
        rows = self._rows([document[index] for index in range(self._printed, final)])
        self._printed = max(self._printed, final)
        room = max(1, self._console.height - 2)
        start = max(self._printed, len(document) - room)
        tail = [document[index] for index in range(start, len(document))]
        if document.empty and not last:
            tail = [line(Span(self._waiting, "muted"))]
        shown = [part for row in self._rows(tail)[-room:] for part in (Segment.line(), *row)]
        self._live.update(Segments(shown[1:]), refresh=not rows)
        if rows:
            self._console.print(Segments([part for row in rows for part in (*row, Segment.line())]))

    def close(self) -> None:
        self._stop_listening()
        if self._frame:
            self._frame.cancel()
        self._draw(last=True)
        self._live.stop()
