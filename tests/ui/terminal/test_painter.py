"""Frames of differences leave the screen that Textual's whole frames would."""

import random
import shutil
import subprocess
import time
from pathlib import Path

import pyte
import pytest
from rich.color import ColorSystem
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from textual._compositor import LayoutUpdate
from textual.geometry import Region
from textual.strip import Strip

from kimi_tui.ui.terminal.painter import Painter
from kimi_tui.ui.terminal.picture import Picture

PAGE = Style.parse("#dddddd on #101010")
LOOKS = ["", "", "bold", "italic red", "underline", "reverse", "on #203040", "strike #ff8800"]
WORDS = ["the", "cache", "a", " ", " " * 15, "缓存前缀", "模", "é", "e\u0301", "😀", "──", "x y "]
WIDTH, HEIGHT, PANE = 60, 14, 44
CONSOLE = Console(color_system="truecolor", force_terminal=True)


def strip(rng, width):
    words = rng.choices(WORDS, k=rng.randrange(12))
    segments = [Segment(word, PAGE + Style.parse(rng.choice(LOOKS) or "none")) for word in words]
    return Strip(segments).adjust_cell_length(width, PAGE)


class Screens:
    def __init__(self, can_erase=True):
        self.picture, self.painter = Picture(ColorSystem.TRUECOLOR), Painter(can_erase)
        self.screen = pyte.Screen(WIDTH, HEIGHT)
        self.stream = pyte.Stream(self.screen)

    def show(self, rows):
        update = LayoutUpdate(rows, Region(0, 0, WIDTH, HEIGHT))
        self.picture.apply(update)
        frame = self.painter.frame(self.picture.rows, (3, 2))
        self.stream.feed(frame)
        whole = pyte.Screen(WIDTH, HEIGHT)
        pyte.Stream(whole).feed(update.render_segments(CONSOLE))
        assert seen(self.screen) == seen(whole)
        assert (self.screen.cursor.x, self.screen.cursor.y) == (3, 2)
        return frame


def seen(screen):
    def look(cell):
        bare = cell.data == " " and not (cell.underscore or cell.reverse or cell.strikethrough)
        return cell.bg if bare else cell

    return [[look(screen.buffer[y][x]) for x in range(WIDTH)] for y in range(HEIGHT)]


@pytest.mark.parametrize("seed", range(3))
def test_panes_that_scroll_and_change(seed):
    rng, screens = random.Random(seed), Screens(can_erase=seed > 0)
    widths = PANE, WIDTH - PANE
    panes = [[strip(rng, width) for _ in range(HEIGHT)] for width in widths]
    frames = ""
    for _ in range(25):
        side = rng.choice([0, 0, 1])
        pane, fresh = panes[side], [strip(rng, widths[side]) for _ in range(rng.randint(1, 3))]
        match rng.choice(["up", "down", "edit"]):
            case "up":
                pane[1:-1] = pane[1 + len(fresh) : -1] + fresh
            case "down":
                pane[:] = fresh + pane[: -len(fresh)]
            case "edit":
                pane[rng.randrange(HEIGHT)] = fresh[0]
        frames += screens.show([list(row) for row in zip(*panes, strict=True)])
    assert "\x1bD" in frames or "\x1bM" in frames
    assert ("\x1b[K" in frames) == (seed > 0)


def lines(first, last=""):
    texts = [f"line {n} " + "abcdefg"[n % 7] * (n % 40) for n in range(first, first + HEIGHT)]
    texts[-1] += last
    return [[Strip([Segment(text.ljust(WIDTH), PAGE)])] for text in texts]


def test_only_the_news_is_written():
    screens = Screens()
    screens.show(lines(0))
    assert screens.show(lines(0)) == ""
    assert "line" not in screens.show(lines(0, " word"))
    screens.show(lines(0))
    assert screens.show(lines(1)).count("line") == 1
    screens.painter.forget()
    assert screens.show(lines(1)).count("line") == HEIGHT


def test_a_link_is_opened_and_closed():
    picture = Picture(ColorSystem.TRUECOLOR)
    row = Strip([Segment("here", Style(link="http://localhost/")), Segment("!")])
    picture.apply(LayoutUpdate([[row]], Region(0, 0, 5, 1)))
    frame = Painter().frame(picture.rows, (0, 0))
    assert "\x1b]8;;http://localhost/\x1b\\here\x1b]8;;\x1b\\!" in frame


@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
def test_tmux_shows_what_whole_frames_give():
    """It has its own ways with a wide character that is partly overwritten or erased."""
    rng, picture, painter = random.Random(1), Picture(ColorSystem.TRUECOLOR), Painter()
    edge = Strip([Segment("│", PAGE)])  # tmux does not report erased cells at a row's end
    frames = ""
    for number in range(12):
        if number % 2:
            rows = [[strip(rng, 31), strip(rng, WIDTH - 32), edge] for _ in range(HEIGHT)]
        else:
            wide = Strip([Segment("缓存" * WIDTH, PAGE)])
            rows = [[wide.crop(y % 2, y % 2 + WIDTH - 1), edge] for y in range(HEIGHT)]
        update = LayoutUpdate(rows, Region(0, 0, WIDTH, HEIGHT))
        picture.apply(update)
        frames += painter.frame(picture.rows, (0, 0))

    def tmux(*args):
        command = ["tmux", "-u", "-S", "socket", "-f", "/dev/null", *map(str, args)]
        return subprocess.run(command, capture_output=True, text=True, timeout=30).stdout

    def shown(name, output):
        Path(name).write_text(f"\x1b[?7l{output}\x1b]2;drawn\x1b\\", encoding="utf-8")
        tmux("new", "-d", "-s", name, "-x", WIDTH, "-y", HEIGHT, f"cat {name}; exec sleep 30")
        deadline = time.monotonic() + 30
        while tmux("display", "-p", "-t", name, "#{pane_title}") != "drawn\n":
            assert time.monotonic() < deadline
        screen = pyte.Screen(WIDTH, HEIGHT + 1)
        pyte.Stream(screen).feed(tmux("capture-pane", "-peN", "-t", name).replace("\n", "\r\n"))
        return seen(screen)

    try:
        assert shown("changes", frames) == shown("whole", update.render_segments(CONSOLE))
    finally:
        tmux("kill-server")
