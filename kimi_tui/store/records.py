"""The records of a session file, and reading them from bytes. See docs/session-format.md."""

import msgspec
from msgspec import Struct, field

from kimi_tui.core.messages import Node, Timestamp
from kimi_tui.core.settings import Settings
from kimi_tui.core.usage import Usage

VERSION = 1


class Header(Struct, tag="session", tag_field="type", omit_defaults=True):
    """`cache_key` is that of the session which this one was copied from, if any."""

    version: int
    id: str
    created: Timestamp
    cache_key: str = ""


class Delta(Struct, tag="delta", tag_field="type", omit_defaults=True):
    """Text added to a reply in progress, and the estimate of its bill so far."""

    id: str
    content: str = ""
    reasoning_content: str = ""
    usage: Usage = Usage()
    cost: float | None = None
    thinking_seconds: float = 0.0


class Head(Struct, tag="head", tag_field="type"):
    id: str | None


class Mark(Struct, tag="mark", tag_field="type"):
    id: str
    omitted: str
    images_dropped: bool


class Title(Struct, tag="title", tag_field="type"):
    title: str


class SettingsChange(Struct, tag="settings", tag_field="type"):
    settings: Settings


class Torn(Struct, tag="torn", tag_field="type"):
    """The line before this one was cut short by a crash, and is no damage to report."""


Record = Header | Node | Delta | Head | Mark | Title | SettingsChange | Torn


class _AnyHeader(Struct):
    version: int


_decoder: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)
_HEADER_START = b'{"type":"session",'
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def encode(record: Record) -> bytes:
    return msgspec.json.encode(record) + b"\n"


def decode(line: bytes) -> Record | None:
    try:
        return _decoder.decode(line)
    except _UNREADABLE:
        return None


class Contents(Struct):
    """`mend` must be written before anything else is appended. `refusal` forbids writing."""

    records: list[Record] = field(default_factory=list)
    damaged_lines: list[int] = field(default_factory=list)
    mend: bytes = b""
    refusal: str = ""


def read(data: bytes) -> Contents:
    contents = Contents()
    lines = data.removeprefix(b"\xef\xbb\xbf").split(b"\n")
    try:
        version = msgspec.json.decode(lines[0], type=_AnyHeader).version
    except _UNREADABLE:
        version = VERSION
    if version > VERSION:
        contents.refusal = f"it has format version {version}, from a newer kimi-tui"
        return contents
    records, damaged = contents.records, contents.damaged_lines
    for number, line in enumerate(lines, 1):
        record = decode(line)
        if isinstance(record, Torn):
            while damaged and damaged[-1] == number - 1:
                number = damaged.pop()
        elif record is not None:
            records.append(record)
        elif line.strip():
            damaged.append(number)
    if damaged and damaged[-1] == len(lines):
        damaged.pop()
        contents.mend = b"\n" + encode(Torn())
    elif lines[-1]:
        contents.mend = b"\n"
    if records:
        sound = isinstance(records[0], Header)
    else:
        sound = not damaged and _HEADER_START.startswith(lines[0][: len(_HEADER_START)])
    if not sound:
        contents.refusal = "its header is damaged"
    return contents
