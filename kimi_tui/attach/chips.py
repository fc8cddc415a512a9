"""The line that describes an attachment, above the text box and in the conversation."""

from kimi_tui.core import formats
from kimi_tui.core.attachments import Attachment
from kimi_tui.core.language import joined, local, phrase, phrase_n
from kimi_tui.core.text import is_web_link, one_line

_NAME_WIDTH = 40


def describe(attachment: Attachment, *further: Attachment) -> str:
    """The text of an attachment's chip. The file's `further` pages or tiles share that chip."""
    size = sum(part.size for part in (attachment, *further))
    tokens = formats.tokens(sum(part.tokens for part in (attachment, *further)))
    parts = [
        _short_name(attachment.name),
        formats.size(size),
        phrase("~{tokens} tokens", tokens=tokens),
    ]
    if attachment.files:
        parts.insert(1, phrase_n("{count} file", "{count} files", attachment.files))
    if further and attachment.kind == "image":
        parts.append(phrase_n("{count} tile", "{count} tiles", 1 + len(further)))
    elif attachment.remark:
        parts.append(_on_one_line(attachment.remark, 80))
    return joined(" · ", parts)


def _short_name(whole: str) -> str:
    name = one_line(whole, 4096)
    if len(name) <= _NAME_WIDTH or is_web_link(name) or "/" not in name:
        return _on_one_line(whole, _NAME_WIDTH)
    return "…" + name[1 - _NAME_WIDTH :]  # the end of a path says the most


def _on_one_line(text: str, limit: int) -> str:
    """Like `one_line`, but a phrase that needs no change is kept, so it can still be translated.

    A phrase that must be shortened is translated first, so the result should not be stored.
    """
    shown = local(text)
    fits = one_line(text, limit) == text and one_line(shown, limit) == shown
    return text if fits else one_line(shown, limit)
