"""The whole chat on a pty: its theme, its colours and the terminal's cursor."""

import re

import pytest

from kimi_tui.ui.terminal.background import QUESTION
from tests.support.home import COMMAND
from tests.support.terminal import Terminal

termios = pytest.importorskip("termios", reason="Windows has no pty")

READY = "❯ Ask anything"
WHITE = "\x1b]11;rgb:ffff/ffff/ffff\a"
DARK_PAPER, LIGHT_PAPER = "15171c", "fcfcfa"


def papers(terminal):
    """The backgrounds of the text box's row."""
    y = next(y for y, row in enumerate(terminal.text.split("\n")) if "❯" in row)
    return {cell.bg for cell in terminal.screen.buffer[y].values()}


def before_the_cursor(terminal):
    rows, cursor = terminal.text.split("\n"), terminal.screen.cursor
    return None if cursor.hidden else rows[cursor.y][: cursor.x].strip(" │")


@pytest.mark.parametrize("is_late", [False, True])
def test_a_light_terminal_gets_the_light_theme(server, is_late):
    with Terminal(COMMAND) as terminal:
        terminal.until(lambda: QUESTION.encode() in terminal.output)
        if is_late:
            terminal.sees(READY)
            assert papers(terminal) == {DARK_PAPER}
        terminal.type(f"a{WHITE}b")
        terminal.sees("❯ ab ")
        terminal.until(lambda: papers(terminal) == {LIGHT_PAPER})


def test_a_chosen_theme_stands(server, home):
    home.configure('theme = "dark"')
    with Terminal(COMMAND) as terminal:
        terminal.sees(READY)
        assert papers(terminal) == {DARK_PAPER}
        assert QUESTION.encode() not in terminal.output
        terminal.type("\x11")
        assert terminal.exit_status() == 0
    # The cursor had the colour of the text, and has its own again.
    assert re.findall(rb"\x1b\](1?12.*?)\a", terminal.output) == [b"12;#d9dce3", b"112"]


def test_an_answer_that_comes_after_quitting_does_not_reach_the_shell(server):
    with Terminal(COMMAND) as terminal:
        terminal.until(lambda: QUESTION.encode() in terminal.output)
        terminal.type("\x11")
        terminal.until(lambda: b"\x1b[?2004l" in terminal.output)  # the first step of leaving
        if termios.tcgetattr(terminal.slave)[3] & termios.ECHO:
            pytest.skip("the machine was so busy that the answer was no longer due")
        terminal.type(WHITE)
        assert terminal.exit_status() == 0
        assert b"rgb:" not in terminal.output  # the shell's terminal would have echoed it


def test_the_cursor_is_shown_where_the_typing_goes(server):
    with Terminal(COMMAND, size=(80, 24)) as terminal:
        terminal.sees(READY)
        for keys, expected in [
            ("abc", "❯ abc"),
            ("\x1b[D", "❯ ab"),
            ("\x10mod", "❯ mod"),
            ("\x1b[D", "❯ mo"),
            ("\x03", "❯ ab"),
            ("\x1bOP", None),
            ("\x03", "❯ ab"),
        ]:
            terminal.type(keys)
            terminal.until(lambda: before_the_cursor(terminal) == expected)  # noqa: B023


def test_gnu_screen_gets_no_true_colour(server):
    with Terminal(COMMAND, env={"STY": "1.pts", "TERM": "screen.xterm-256color"}) as terminal:
        terminal.sees(READY)
        assert set(re.findall(rb"[\[;]48;(\d);", terminal.output)) == {b"5"}
