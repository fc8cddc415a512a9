"""Which document a zip or an old Office file is."""

import posixpath

from kimi_tui.attach.content import Reading
from kimi_tui.attach.documents.archive import Archive
from kimi_tui.core.errors import UsageError

_OPEN_DOCUMENT = b"application/vnd.oasis.opendocument."


def read_document(data: bytes, name: str) -> Reading:
    try:
        reading = _zipped(Archive(data, name)) if data.startswith(b"PK") else _old(data, name)
    except (UsageError, KeyboardInterrupt):
        raise
    except BaseException as error:  # each library has its own errors, and a Rust panic is none
        reason = str(error) or type(error).__name__
        raise UsageError(f"{name} is a damaged document ({reason}). Save it again.") from None
    if not (reading.text or "").removesuffix(f"[{reading.remark}]").strip():
        raise UsageError(f"{name} has no text. If it holds pictures, export it as a PDF.")
    return reading


def _zipped(archive: Archive) -> Reading:
    archive.check()
    if "META-INF/container.xml" in archive.parts:
        from kimi_tui.attach.documents.epub import read_epub

        return read_epub(archive)
    if "mimetype" in archive.parts and (kind := archive.read("mimetype")):
        if kind.startswith(_OPEN_DOCUMENT + b"spreadsheet"):
            from kimi_tui.attach.documents.sheets import read_ods

            return read_ods(archive)
        if kind.startswith(_OPEN_DOCUMENT):
            raise UsageError(
                f"{archive.name} is an OpenDocument file but no spreadsheet. "
                "Save it as .docx, .pptx or PDF."
            )
    main = next(iter(archive.linked("", "officeDocument")), "")
    match posixpath.dirname(main):
        case "word":
            from kimi_tui.attach.documents.word import read_word

            return read_word(archive, main)
        case "xl":
            from kimi_tui.attach.documents.sheets import read_xlsx

            return read_xlsx(archive, main)
        case "ppt":
            from kimi_tui.attach.documents.slides import read_slides

            return read_slides(archive, main)
    raise UsageError(f"{archive.name} is an archive, not text. Unpack it and attach the folder.")


def _old(data: bytes, name: str) -> Reading:
    def has_stream(stream: str) -> bool:
        return f"{stream}\0".encode("utf-16-le") in data

    if has_stream("EncryptedPackage"):
        raise UsageError(f"{name} is locked with a password. Attach an unlocked copy.")
    other = has_stream("WordDocument") or has_stream("PowerPoint Document")
    if not other and (has_stream("Workbook") or has_stream("Book")):
        from kimi_tui.attach.documents.sheets import read_xls

        return read_xls(data, name)
    raise UsageError(f"{name} is in an old Office format. Save it as .docx, .pptx or PDF.")
