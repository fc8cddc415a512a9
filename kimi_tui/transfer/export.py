"""Choosing an export's format, and writing it."""

from pathlib import Path

from kimi_tui.chat.chat import Chat
from kimi_tui.core.errors import KimiError
from kimi_tui.core.files import open_private
from kimi_tui.core.text import redact
from kimi_tui.transfer.archive import to_json
from kimi_tui.transfer.html import to_html
from kimi_tui.transfer.markdown import to_markdown

FORMATS = {"md": to_markdown, "json": to_json, "html": to_html}


def format_of(path: Path | None) -> str:
    suffix = path.suffix.lower().removeprefix(".") if path else ""
    return suffix if suffix in FORMATS else "html" if suffix == "htm" else "md"


def export(chat: Chat, kind: str) -> str:
    return redact(FORMATS[kind](chat))


def write_export(chat: Chat, kind: str, path: Path) -> None:
    data = export(chat, kind).encode()
    try:
        with open(path, "wb", opener=open_private) as file:
            file.write(data)
    except OSError as error:
        raise KimiError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
