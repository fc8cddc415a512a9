"""What is typed and what is pasted, on a clock that the test holds."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kimi_tui.ui.terminal.pastes import END, START, Pasted, PasteSplitter, Typed

LOG = "\x1b[31mERROR\x1b[0m one\r\x1b[32mok\x1b[0m two\r\x1b[1;33m三\x1b[K\r"


def split(*steps):
    """A step is a read, or seconds of silence. Neighbouring typed parts come back joined."""
    splitter, now, parts = PasteSplitter(), 0.0, []
    for step in (*steps, 60):
        if isinstance(step, str):
            parts += splitter.feed(step, now)
            continue
        now += step
        while splitter.deadline <= now:
            parts += splitter.tick(splitter.deadline)
    assert splitter.deadline == math.inf
    joined = []
    for part in parts:
        if joined and isinstance(part, Typed) and isinstance(joined[-1], Typed):
            part = Typed(joined.pop().text + part.text)
        joined.append(part)
    return [(type(part).__name__, part.text) for part in joined]


def typed(text):
    return Typed.__name__, text


def pasted(text):
    return Pasted.__name__, text


@pytest.mark.parametrize("gap", [0, 0.05, 0.9])
def test_a_paste_cut_anywhere_is_one_paste(gap):
    whole = START + LOG + "\x03\x1b[A\x1b" + END
    # A lone ESC and then silence is how a terminal sends the escape key.
    for cut in range(2 if gap > 0.1 else 1, len(whole)):
        expected = LOG.replace("\r", "\n") + "\x03\x1b[A\x1b"
        assert split(whole[:cut], gap, whole[cut:]) == [pasted(expected)]


@pytest.mark.parametrize("cut", range(1, len(START)))
def test_a_stall_inside_the_opening_bracket_sends_nothing(cut):
    assert split(START[:cut], 30, START[cut:] + "a\rb\r" + END)[-1] == pasted("a\nb\n")


@given(
    st.lists(st.sampled_from(["a", "中", "\n", "\x1b", "[", "\x11", "\x1b[Z", START]), min_size=1),
    st.integers(1, 9),
)
def test_any_paste_on_a_slow_link(pieces, size):
    whole = "x" + START + "".join(pieces) + END + "y"
    steps = [step for at in range(0, len(whole), size) for step in (whole[at : at + size], 0.05)]
    assert split(*steps) == [typed("x"), pasted("".join(pieces)), typed("y")]


def test_a_closing_bracket_inside_a_paste_does_not_end_it():
    assert split(f"{START}a{END}\r", f"b\r{END}") == [pasted(f"a{END}\nb\n")]


def test_keys_between_two_pastes_keep_their_place():
    assert split(f"{START}a{END}\r{START}b{END}\r") == [
        *(pasted("a"), typed("\r"), pasted("b"), typed("\r"))
    ]


@pytest.mark.parametrize(
    "newline",
    ["\r", "\r\n", "\x1b[106;5u", "\x1b[27;5;106~", "\x1b[109;5u\x1b[106;5u", "\x1b[13u"],
)
def test_newlines_in_a_paste(newline):
    assert split(f"{START}a{newline}\x1b[105;5ub\0{END}") == [pasted("a\n\tb")]


def test_a_paste_that_never_ends_is_kept_and_gives_the_keyboard_back():
    assert split(START + "a\rb", 10, "\x03", 1, "c\r") == [pasted("a\nb"), typed("\x03c\r")]


@pytest.mark.parametrize("cut", range(1, len("b\r" + END)))
def test_a_paste_that_goes_on_after_a_frozen_link_is_still_no_keys(cut):
    rest = "b\r" + END
    parts = split(START + "a\r" + rest[:cut], 30, rest[cut:], 1, "\r")
    assert parts.pop() == typed("\r")
    assert {kind for kind, _ in parts} == {"Pasted"}
    assert "".join(text for _, text in parts) == "a\nb\n"


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["one\rtwo\r"], [pasted("one\ntwo\n")]),
        (["one\ntwo"], [pasted("one\ntwo")]),
        (["one\r", 0.005, "two\r", 0.1, "three\r"], [pasted("one\ntwo\nthree\n")]),
        (["one\x1b[106;5u\ttwo\r"], [pasted("one\n\ttwo\n")]),
        ([LOG], [pasted(LOG.replace("\r", "\n"))]),
        (["x" * 5000 + "\r"], [pasted("x" * 5000), typed("\r")]),
        (["one\r"], [typed("one\r")]),
        (["one\r\n"], [typed("one\r")]),
        (["\r", 0.005, "x"], [typed("\rx")]),
        (["\rone\r"], [pasted("\none\n")]),
        (["\r\r"], [typed("\r\r")]),
        (["one\r", 0.05, "two\r"], [typed("one\rtwo\r")]),
        (["one\r\x0etwo\r"], [typed("one\r\x0etwo\r")]),
        (["one\x1b\rtwo\x1b[13;2u!\r"], [typed("one\x1b\rtwo\x1b[13;2u!\r")]),
        (["a\rb\x1b[D\x0e"], [pasted("a\nb"), typed("\x1b[D\x0e")]),
        (["\x1b[", 0.3, "A"], [typed("\x1b[A")]),
        (["\x1b", 0.3, "["], [typed("\x1b[")]),
    ],
)
def test_bursts_without_brackets(steps, expected):
    assert split(*steps) == expected


def test_a_letter_and_an_arrow_are_not_held_back():
    assert [part.text for part in PasteSplitter().feed("a\x1b[A", 0)] == ["a", "\x1b[A"]
