"""HTML as Markdown, for web pages, books and Word files."""

import re
import warnings
from collections import Counter
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from bs4.element import Declaration, ProcessingInstruction
from markdownify import MarkdownConverter

from kimi_tui.attach.content import Reading
from kimi_tui.attach.documents.markdown import cell, document
from kimi_tui.core.errors import UsageError
from kimi_tui.core.text import is_web_link

_MAX_SPAN = 100
_BLANK_LINES = re.compile(r"(```.*?```)|\n(?:[ \t]*\n){2,}", re.S)  # but not those in code


class _Converter(MarkdownConverter):
    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f" {cell(text)}" + " |" * _span(el, "colspan")

    convert_th = convert_td


def parse(markup: bytes | str, encoding: str | None = None) -> BeautifulSoup:
    with warnings.catch_warnings(action="ignore"):  # it warns of XHTML, which it reads well
        return BeautifulSoup(markup, "html.parser", from_encoding=encoding)


def to_markdown(root: Tag, missing: Counter[str], address: str = "") -> str:
    """Convert a tree, which this changes, and count in `missing` what Markdown cannot hold."""
    for element in root.find_all(["head", "title", "script", "style", "template", "rp"]):
        element.extract()
    for node in list(root.descendants):
        if isinstance(node, ProcessingInstruction | Declaration):
            node.extract()
    for formula in root.find_all("math"):
        annotation = formula.find("annotation", encoding="application/x-tex")
        tex = formula.get("alttext") or (annotation.get_text() if annotation else "")
        if not tex:
            missing["equation"] += 1
        formula.replace_with(f"${tex}$" if tex else "[equation]")
    for picture in root.find_all(["img", "svg", "canvas"]):
        description = " ".join(str(picture.get("alt", "")).split())
        if picture.name == "img" or picture.find(["image", "text"]):  # other drawings are icons
            missing["picture"] += 1
        picture.replace_with(f"[picture: {description}]" if description else "")
    for player in root.find_all(["video", "audio", "iframe"]):
        missing["embedded object"] += 1
        player.extract()
    for link in root.find_all("a"):
        link.attrs = {"href": _outward(str(link.get("href", "")), address)}
    for table in root.find_all("table"):
        _fill_row_spans(table)
    converter = _Converter(
        heading_style="atx",
        bullets="-",
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
        sub_symbol="<sub>",
        sup_symbol="<sup>",
    )
    return _BLANK_LINES.sub(lambda m: m[1] or "\n\n", converter.convert_soup(root)).strip()


def _outward(target: str, address: str) -> str:
    """A link's whole address, or nothing for one that stays inside the document."""
    try:
        whole = "" if target.startswith("#") or not target else urljoin(address, target)
    except ValueError:
        return ""
    return whole if is_web_link(whole) or whole.startswith("mailto:") else ""


def _span(element: Tag, direction: str) -> int:
    value = str(element.get(direction, ""))
    return min(max(int(value[:9]), 1), _MAX_SPAN) if value.isdecimal() else 1


def _fill_row_spans(table: Tag) -> None:
    """Put an empty cell under one that spans rows, or the cells beside it slide to the left."""
    covered: Counter[int] = Counter()  # for each column, how many more rows are taken
    for row in table.find_all("tr"):
        if row.find_parent("table") is not table:
            continue
        taken, column = set(+covered), 0
        covered.subtract(taken)
        for element in row.find_all(["td", "th"], recursive=False):
            while column in taken:
                element.insert_before(Tag(name="td"))
                column += 1
            for _ in range(_span(element, "colspan")):
                covered[column] = _span(element, "rowspan") - 1
                column += 1


def read_page(data: bytes, address: str, encoding: str | None, name: str) -> Reading:
    """A web page's title and main content, without its menus."""
    page = parse(data, encoding)
    title = " ".join(page.title.get_text().split()) if page.title else ""
    for element in page.select("nav, noscript, button, select, dialog, [role=navigation]"):
        element.extract()
    mains = page.select("main, [role=main]")
    missing: Counter[str] = Counter()
    try:
        text = to_markdown(mains[0] if len(mains) == 1 else page, missing, address)
    except RecursionError:
        raise UsageError(f"{name} is nested too deeply to convert. Save it as a PDF.") from None
    if not text:
        raise UsageError(f"{name} has no text without JavaScript. Save it as a PDF in a browser.")
    heading = f"# {title}" if title and not text.startswith("# ") else ""
    reading = document([heading, text], missing)
    used = page.original_encoding or "utf-8"
    if used.startswith("utf") or used in (encoding, page.declared_html_encoding):
        return reading
    remarks = (reading.remark, f"encoding guessed: {used}")
    return reading._replace(remark=", ".join(filter(None, remarks)))
