"""Small files of each format, built as their programs build them."""

import io
import os
import re
import subprocess
import zipfile
from pathlib import Path

import pypdf
from PIL import Image
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from kimi_tui.attach.paths import attach

OFFICE = "http://schemas.openxmlformats.org"
R = f'xmlns:r="{OFFICE}/officeDocument/2006/relationships"'


def write(name, data="text"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return name


def backdate(*names):
    for name in names:
        os.utime(name, (1e9, 1e9))


def sent(word):
    """The text that a word sends."""
    return attach(word)[0].data.decode()


def names_in(*uploads):
    """The files that the uploads hold."""
    names = []
    for upload in uploads:
        if upload.attachment.kind == "folder":
            names += re.findall(r'^<[a-z-]+ name="(.*)">$', upload.data.decode(), re.M)
        else:
            names.append(upload.attachment.name)
    return names


def git(*arguments):
    subprocess.run(["git", *arguments], check=True, capture_output=True)


def picture(size=(8, 8), kind="PNG", colour="red"):
    buffer = io.BytesIO()
    Image.new("RGB", size, colour).save(buffer, kind)
    return buffer.getvalue()


def pdf_writer(*pages):
    """A page for each text, and a scanned page for each None."""
    writer = pypdf.PdfWriter()
    for text in pages:
        if text is None:
            writer.append(io.BytesIO(picture((200, 200), "PDF")))
            continue
        page = writer.add_blank_page(200, 200)
        font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
        font = DictionaryObject({NameObject(k): NameObject(v) for k, v in font.items()})
        fonts = DictionaryObject({NameObject("/F"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        stream = DecodedStreamObject()
        stream.set_data(f"BT /F 12 Tf ({text}) Tj ET".encode() if text else b"")
        page.replace_contents(stream)
    return writer


def saved(writer):
    buffer = io.BytesIO()
    writer.write(buffer)
    return buffer.getvalue()


def pdf(*pages, password=""):
    writer = pdf_writer(*pages)
    if password:
        writer.encrypt(password)
    return saved(writer)


def zipped(parts):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def links(*targets):
    """A part's references, r1 and on, from pairs of a kind and a target."""
    rows = "".join(
        f'<Relationship Id="r{number}" Target="{target}" '
        f'Type="{OFFICE}/officeDocument/2006/relationships/{kind}"/>'
        for number, (kind, target) in enumerate(targets, 1)
    )
    return f'<Relationships xmlns="{OFFICE}/package/2006/relationships">{rows}</Relationships>'


def office(main, parts):
    types = f'<Types xmlns="{OFFICE}/package/2006/content-types"/>'
    start = {"[Content_Types].xml": types, "_rels/.rels": links(("officeDocument", main))}
    return zipped(start | parts)


def docx(body, comment=""):
    w = f'xmlns:w="{OFFICE}/wordprocessingml/2006/main" xmlns:m="{OFFICE}/officeDocument/2006/math"'
    return office(
        "word/document.xml",
        {
            "word/document.xml": f"<w:document {w}><w:body>{body}</w:body></w:document>",
            "word/_rels/document.xml.rels": links(("comments", "comments.xml")),
            "word/comments.xml": f'<w:comments {w}><w:comment w:id="0">{paragraph(comment)}'
            "</w:comment></w:comments>",
        },
    )


def paragraph(text, style="", extra=""):
    styled = f'<w:pPr><w:pStyle w:val="{style}"/></w:pPr>' if style else ""
    return f"<w:p>{styled}<w:r><w:t>{text}</w:t></w:r>{extra}</w:p>"


def xlsx(rows, comments=""):
    space = f'xmlns="{OFFICE}/spreadsheetml/2006/main"'
    return office(
        "xl/workbook.xml",
        {
            "xl/workbook.xml": f'<workbook {space} {R}><sheets><sheet name="销售" sheetId="1" '
            'r:id="r1"/></sheets></workbook>',
            "xl/_rels/workbook.xml.rels": links(("worksheet", "worksheets/sheet1.xml")),
            "xl/worksheets/sheet1.xml": f"<worksheet {space}><sheetData>{rows}</sheetData>"
            "</worksheet>",
            "xl/worksheets/_rels/sheet1.xml.rels": links(("comments", "../comments1.xml")),
            "xl/comments1.xml": f"<comments {space}>{comments}</comments>",
        },
    )


def ods(rows):
    base = "urn:oasis:names:tc:opendocument:xmlns"
    spaces = " ".join(f'xmlns:{name}="{base}:{name}:1.0"' for name in ("office", "table", "text"))
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Costs">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        }
    )
