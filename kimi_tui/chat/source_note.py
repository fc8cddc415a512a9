"""The note that tells the model which files a message has, and how to cite them.

It is stored with the message. So its wording can change without changing any earlier request.
"""

from collections.abc import Iterable

from kimi_tui.core.attachments import Attachment
from kimi_tui.core.text import one_line

_MOST_NAMED = 20
_INSTRUCTIONS = (
    "When you rely on a source, quote its exact words in quotation marks and then give the file "
    'and the page or line, like "exact words" (report.pdf, p. 3) or "exact words" (app.py, line '
    "12). Take page numbers from the [Page N] marks. Quotations are checked against the sources. "
    "If you propose changes to a file, the user can apply them from a unified diff."
)


def _file_count(files: int) -> str:
    if not files:
        return ""
    return " (1 file)" if files == 1 else f" ({files:,} files)"


def note_for(attachments: Iterable[Attachment]) -> str:
    """The note that asks the model to cite its sources.

    Pastes and images are left out, because the model is not told their names.
    """
    names = [
        one_line(each.name, 120) + _file_count(each.files)
        for each in attachments
        if each.kind in ("text", "folder")
    ]
    if not names:
        return ""
    more = f", and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    listed = ", ".join(names[:_MOST_NAMED]).replace("<", "&lt;") + more
    return f"<sources-note>\nAttached to this message: {listed}.\n{_INSTRUCTIONS}\n</sources-note>"
