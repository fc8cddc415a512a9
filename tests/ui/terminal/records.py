"""A Windows console's input records, laid out from the documented structures."""

import struct

SHIFT, CTRL, ALT, ENTER = 0x10, 0x11, 0x12, 0x0D
SHIFT_HELD, CTRL_HELD, NUM_LOCK = 0x10, 0x08, 0x20


def key(unit=0, *, pressed=True, virtual=0, state=0, repeats=1):
    return struct.pack("<HHiHHHHI", 1, 0, pressed, repeats, virtual, 0, unit, state)


def units(text):
    return memoryview(text.encode("utf-16-le", "surrogatepass")).cast("H")


def typed(text, **details):
    """A press and a release for each UTF-16 unit."""
    return b"".join(key(u, pressed=down, **details) for u in units(text) for down in (True, False))


def resize(columns, rows):
    return struct.pack("<HHhh", 4, 0, columns, rows).ljust(20, b"\0")
