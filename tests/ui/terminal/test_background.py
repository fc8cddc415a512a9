"""The terminal's answer about its background is noted, and is never taken for typing."""

import pytest

from kimi_tui.ui.terminal.background import QUESTION, Background
from kimi_tui.ui.terminal.pastes import END, START, Pasted, PasteSplitter

WHITE, BLACK = "\x1b]11;rgb:ffff/ffff/ffff\x1b\\", "\x1b]11;rgb:0000/0000/0000\a"


def heard(*steps):
    """A step is a read, or seconds of silence. Gives what is left, and each call of on_light."""
    lights, now, parts = [], 0.0, []
    background = Background(lambda: lights.append(True))
    background.ask(lambda _: None)
    splitter = PasteSplitter(background.sift)
    for step in (*steps, 60):
        if isinstance(step, str):
            parts += splitter.feed(step, now)
            continue
        now += step
        while splitter.deadline <= now:
            parts += splitter.tick(splitter.deadline)
    return "".join(f"<{p.text}>" if isinstance(p, Pasted) else p.text for p in parts), lights


@pytest.mark.parametrize(
    ("colour", "is_light"),
    [
        ("rgb:fdfd/f6f6/e3e3", True),
        ("rgb:FF/FF/DD", True),
        ("rgba:eeee/eeee/ecec/ffff", True),
        ("rgb:00ff/00ff/00ff", False),
        ("rgb:3030/0a0a/2424", False),
        ("rgb:0/0/f", False),
        ("?", False),
    ],
)
def test_light_and_dark(colour, is_light):
    assert heard(f"a\x1b]11;{colour}\a你") == ("a你", [True] * is_light)


@pytest.mark.parametrize("gap", [0, 0.05, 5])
@pytest.mark.parametrize("answer", [WHITE, BLACK])
def test_an_answer_cut_anywhere(answer, gap):
    # A lone ESC and then silence is how a terminal sends the escape key.
    for cut in range(2 if gap > 0.1 else 1, len(answer)):
        expected = "ab\r", [True] * (answer == WHITE)
        assert heard("a" + answer[:cut], gap, answer[cut:] + "b\r") == expected


def test_an_answer_that_comes_a_byte_at_a_time():
    assert heard(*(step for byte in WHITE for step in (byte, 0.05))) == ("", [True])


def test_an_answer_inside_a_paste():
    assert heard(f"{START}a{WHITE[:9]}", f"{WHITE[9:]}b{END}") == ("<ab>", [True])


def test_only_the_first_answer_counts():
    assert heard(BLACK, WHITE) == ("", [])


def test_it_is_asked_once_and_never_in_gnu_screen(monkeypatch):
    written, background = [], Background(print)
    monkeypatch.setenv("STY", "1.pts-0.host")
    background.ask(written.append)
    assert written == []
    monkeypatch.delenv("STY")
    background.ask(written.append)
    background.ask(written.append)
    assert written == [QUESTION]
