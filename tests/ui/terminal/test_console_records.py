import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kimi_tui.ui.terminal.console_records import RECORD_BYTES, decode
from tests.ui.terminal.records import (
    ALT,
    CTRL,
    CTRL_HELD,
    NUM_LOCK,
    SHIFT,
    SHIFT_HELD,
    key,
    resize,
    typed,
    units,
)


def read(records, at_once=1024):
    text, unfinished, step = "", b"", at_once * RECORD_BYTES
    for start in range(0, len(records), step):
        more, unfinished, _ = decode(records[start : start + step], unfinished)
        text += more
    return text


@given(st.text("a中𠮷😀\r\x1b\ufeff"), st.integers(1, 7))
def test_text_is_whole_wherever_a_read_ends(text, at_once):
    assert read(typed(text), at_once) == text


@pytest.mark.parametrize("half", ["\ud83d", "\ude00"])
def test_half_a_surrogate_pair_spoils_only_itself(half):
    assert read(typed(f"a{half}b😀\x11"), 2) == "a\ufffdb😀\x11"


@pytest.mark.parametrize("state", [SHIFT_HELD, NUM_LOCK, SHIFT_HELD | NUM_LOCK])
def test_an_input_methods_text_has_no_virtual_key(state):
    assert read(typed("？！：“《》你好", state=state)) == "？！：“《》你好"


def test_a_modifier_alone_is_no_character():
    shift, ctrl = key(virtual=SHIFT, state=SHIFT_HELD), key(virtual=CTRL, state=CTRL_HELD)
    assert read(typed("a\r") + shift + typed("B\r") + ctrl + key() + typed("c")) == "a\rB\rc"


def test_characters_that_come_as_alt_and_a_number():
    numpad_one = key(virtual=0x61, state=2) + key(virtual=0x61, state=2, pressed=False)
    records = b"".join(
        key(virtual=ALT, state=2) + numpad_one + key(unit, virtual=ALT, pressed=False)
        for unit in units("é😀")
    )
    assert read(records, 3) == "é😀"


def test_a_held_key_repeats():
    assert read(key(ord("x"), repeats=3) + key(ord("y"), repeats=0)) == "xxxy"


def test_the_last_size_counts_and_other_records_are_passed_over():
    mouse, focus = (struct.pack("<HH", kind, 0) + b"\x01" * 16 for kind in (2, 16))
    records = resize(80, 24) + mouse + typed("a") + focus + resize(120, 30)
    assert decode(records) == ("a", b"", (120, 30))
