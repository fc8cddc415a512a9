"""Decoding the input records of a Windows console. Nothing here needs Windows itself."""

import codecs
import struct
from typing import NamedTuple

# An INPUT_RECORD, read as a key: the kind, whether it is pressed, the repeat count, the virtual
# key and a UTF-16 unit. The scan code and the modifiers are skipped, because the console has
# already turned them into characters and escape sequences.
_RECORD = struct.Struct("<H2xiHH2x2s4x")
_SIZE = struct.Struct("<4xhh")
_KEY_EVENT, _RESIZE_EVENT = 1, 4
_ALT_KEY = 0x12
_NO_CHARACTER = b"\0\0"  # as for Shift or Ctrl alone

RECORD_BYTES = _RECORD.size


class Decoded(NamedTuple):
    text: str
    unfinished: bytes  # the first half of a surrogate pair, to be passed in with the next records
    size: tuple[int, int] | None  # the window's columns and rows, if it was resized


def decode(records: bytes, unfinished: bytes = b"") -> Decoded:
    units, size = bytearray(unfinished), None
    for number, (kind, pressed, repeats, key, unit) in enumerate(_RECORD.iter_unpack(records)):
        if kind == _RESIZE_EVENT:
            size = _SIZE.unpack_from(records, number * RECORD_BYTES)
        # A character entered by its numeric code arrives when Alt is released. The older console
        # also pastes characters that way if the keyboard layout has no key for them.
        elif kind == _KEY_EVENT and unit != _NO_CHARACTER and (pressed or key == _ALT_KEY):
            units += unit * max(1, repeats)
    text, used = codecs.utf_16_le_decode(units, "replace", False)
    return Decoded(text, bytes(units[used:]), size)
