"""Choosing an export's format, and writing it."""

from pathlib import Path

from kimi_tui.chat.chat import Chat
from kimi_tui.core.errors import KimiError, UsageError
from kimi_tui.core.files import open_private
from kimi_tui.core.messages import Node
from kimi_tui.core.text import redact
from kimi_tui.transfer.archive import to_json
from kimi_tui.transfer.html import to_html
from kimi_tui.transfer.markdown import to_markdown
from kimi_tui.transfer.outline import EVERYTHING, Scope

FORMATS = ("md", "json", "html")


def format_of(path: Path | None) -> str:
    suffix = path.suffix.lower().removeprefix(".") if path else ""
    return suffix if suffix in FORMATS else "html" if suffix == "htm" else "md"


def export(
    chat: Chat,
    kind: str,
    *,
    reasoning: bool = True,
    attachments: bool = True,
    answer: Node | None = None,
) -> str:
    """Markdown and HTML can leave out reasoning and attachments, or hold only one `answer`."""
    scope = Scope(reasoning, attachments, answer)
    if kind != "json":
        return redact(to_html(chat, scope) if kind == "html" else to_markdown(chat, scope))
    if scope != EVERYTHING:
        raise UsageError("A JSON export holds the whole chat. Use Markdown or HTML for a part.")
    return redact(to_json(chat))


def write_export(
    chat: Chat,
    kind: str,
    path: Path,
    *,
    reasoning: bool = True,
    attachments: bool = True,
    answer: Node | None = None,
) -> None:
    data = export(chat, kind, reasoning=reasoning, attachments=attachments, answer=answer).encode()
    try:
        with open(path, "wb", opener=open_private) as file:
            file.write(data)
    except OSError as error:
        raise KimiError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
