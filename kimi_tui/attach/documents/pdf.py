"""A PDF: the text, form values and comments of each page, and scanned pages as images."""

import ctypes
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import pypdfium2 as pdfium  # type: ignore[import-untyped]
from pypdfium2 import raw

from kimi_tui.attach.content import MAX_TEXT_BYTES, Reading, too_much_text
from kimi_tui.attach.documents.markdown import left_out
from kimi_tui.attach.words import Selection
from kimi_tui.core import formats
from kimi_tui.core.attachments import Upload
from kimi_tui.core.errors import UsageError

MAX_PAGE_IMAGES = 100
_PAGE_PIXELS = 2_000_000  # A4 at about 145 dpi, where footnotes can still be read
_STAMP_LENGTH = 60  # a scan may carry this much text: a page number, or the scanner's name
_PDFIUM = threading.Lock()  # it crashes if two threads use it, even on different files

logging.getLogger("pypdfium2").setLevel(logging.CRITICAL)  # or it writes over the screen


class _Page(NamedTuple):
    text: str
    pictures: int
    scanned: bool


def read_pdf(data: bytes, name: str, selection: Selection) -> Reading:
    try:
        with _PDFIUM, closing(pdfium.PdfDocument(data)) as pdf:
            pdf.init_forms()
            return _read(pdf, name, selection)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            problem = "is locked with a password. Attach an unlocked copy."
        else:
            problem = "is a damaged PDF. Export or download it again."
        raise UsageError(f"{name} {problem}") from None


def _read(pdf: Any, name: str, selection: Selection) -> Reading:
    numbers = selection.within(len(pdf), "page", name)
    pages = {} if selection.images else _read_pages(pdf, numbers, name)
    has_text = any(page.text and not page.scanned for page in pages.values())
    scans = [number for number in numbers if not has_text or pages[number].scanned]
    missing = {"picture": sum(page.pictures for page in pages.values() if not page.scanned)}
    if len(scans) > MAX_PAGE_IMAGES:
        if not has_text:
            kind = "has" if selection.images else "is scanned, and has"
            start = numbers.start + 1
            raise UsageError(
                f"{name} {kind} {len(scans):,} pages, past the limit of {MAX_PAGE_IMAGES} page "
                f"images. Give a range after its name, as in :{start}-{start + 19}."
            )
        missing["scanned page"], scans = len(scans), []
    images = tuple(_page_image(pdf, number, name) for number in scans)
    blocks = []
    for number in numbers:
        text = pages[number].text if pages else ""
        if number in scans:
            text = f"[This page is attached as an image.]\n{text}".strip()
        blocks.append(f"[Page {number + 1}]\n{text}" if len(pdf) > 1 else text)
    remarks, advice = [left_out(missing)], "Add :images after its name to send pages as images."
    if images:
        sent = formats.plural(len(images), "page image")
        remarks.insert(0, sent if selection.images else f"scanned, so {sent}")
        tokens = formats.tokens(sum(image.attachment.tokens for image in images))
        advice = f"That is about {tokens} tokens."
    return Reading("\n\n".join(blocks), images, ", ".join(filter(None, remarks)), advice)


def _read_pages(pdf: Any, numbers: range, name: str) -> dict[int, _Page]:
    pages, size = {}, 0
    for number in numbers:
        with closing(pdf[number]) as page:
            pages[number] = _read_page(pdf, page)
        size += len(pages[number].text)
        if size > MAX_TEXT_BYTES:
            raise too_much_text(name)
    return pages


def _read_page(pdf: Any, page: Any) -> _Page:
    with closing(page.get_textpage()) as letters:
        text = letters.get_text_range()
    # U+FFFE stands for a hyphen at the end of a line.
    text = text.replace("\r\n", "\n").replace("\ufffe", "-\n").replace("\0", "").strip()
    objects = raw.FPDFPage_CountObjects(page)
    areas = list(_picture_areas(raw.FPDFPage_GetObject(page, n) for n in range(objects)))
    width, height = page.get_size()
    filled = sum(areas) > width * height / 2
    scanned = (objects > 0 and not text) or (filled and len(text) < _STAMP_LENGTH)
    return _Page("\n".join([text, *_annotations(pdf, page)]).strip(), len(areas), scanned)


def _picture_areas(objects: Iterator[Any]) -> Iterator[float]:
    for item in objects:
        kind = raw.FPDFPageObj_GetType(item)
        if kind == raw.FPDF_PAGEOBJ_IMAGE:
            left, bottom, right, top = sides = [ctypes.c_float() for _ in range(4)]
            raw.FPDFPageObj_GetBounds(item, *sides)
            yield (right.value - left.value) * (top.value - bottom.value)
        elif kind == raw.FPDF_PAGEOBJ_FORM:  # a group of objects, and nothing to fill in
            count = raw.FPDFFormObj_CountObjects(item)
            yield from _picture_areas(raw.FPDFFormObj_GetObject(item, n) for n in range(count))


def _annotations(pdf: Any, page: Any) -> list[str]:
    lines = []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind == raw.FPDF_ANNOT_WIDGET and pdf.formenv:
            label = _string(raw.FPDFAnnot_GetFormFieldName, pdf.formenv, annotation)
            if value := _string(raw.FPDFAnnot_GetFormFieldValue, pdf.formenv, annotation):
                lines.append(f"Form field {label}: {value}")
        elif kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            author = _string(raw.FPDFAnnot_GetStringValue, annotation, b"T")
            if text := _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"):
                lines.append(f"Comment by {author}: {text}" if author else f"Comment: {text}")
        raw.FPDFPage_CloseAnnot(annotation)
    return list(dict.fromkeys(lines))  # each button of a radio group has the group's value


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """PDFium is asked once for a string's size, and again for the string."""
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    text = buffer.raw.decode("utf-16-le", "replace").replace("\0", "")
    return "\n".join(text.strip().splitlines())


def _page_image(pdf: Any, number: int, name: str) -> Upload:
    from kimi_tui.core.images import LONG_SIDE, encoded

    with closing(pdf[number]) as page:
        width, height = page.get_size()
        scale = min((_PAGE_PIXELS / (width * height)) ** 0.5, LONG_SIDE / max(width, height))
        with closing(page.render(scale=scale)) as bitmap:
            return encoded(bitmap.to_pil(), name, "JPEG", f"page {number + 1}")
