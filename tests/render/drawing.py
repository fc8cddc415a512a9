"""What a text looks like on the screen, as strings."""

from kimi_tui.render.document import Document
from kimi_tui.render.layout.blocks import layout


def rows(document, width=60):
    document = Document(document) if isinstance(document, str) else document
    return [row.spans for block in document for row in layout(block, width).rows]


def drawn(document, width=60):
    return ["".join(span.text for span in row).rstrip() for row in rows(document, width)]


def styled(document, role, width=200):
    spans = (span for row in rows(document, width) for span in row)
    return [span.text for span in spans if role in span.style.split()]


def code_blocks(document):
    return [(code.language, code.source) for code in document.listings()]
