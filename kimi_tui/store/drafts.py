"""Unsent text and attachments, kept apart from the sessions so that an empty one has no file."""

import contextlib
from pathlib import Path

import msgspec

from kimi_tui.core.attachments import Prompt, Upload
from kimi_tui.core.files import write_private
from kimi_tui.core.text import redact


class Drafts:
    """Attachments have their own file, so that typing does not write them again."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._written: dict[str, Prompt] = {}

    def load(self, name: str) -> Prompt:
        text = ""
        uploads: tuple[Upload, ...] = ()
        with contextlib.suppress(OSError):
            text = (self._folder / f"{name}.txt").read_bytes().decode(errors="replace")
        with contextlib.suppress(OSError, msgspec.DecodeError):
            data = (self._folder / f"{name}.uploads").read_bytes()
            uploads = msgspec.msgpack.decode(data, type=tuple[Upload, ...])
        self._written = {name: Prompt(text, uploads)}
        return self._written[name]

    def save(self, name: str, draft: Prompt) -> bool:
        before = self._written.get(name)
        try:
            if before is None or before.text != draft.text:
                self._replace(f"{name}.txt", redact(draft.text).encode())
            if before is None or before.uploads != draft.uploads:
                data = msgspec.msgpack.encode(draft.uploads) if draft.uploads else b""
                self._replace(f"{name}.uploads", data)
        except OSError:
            return False
        self._written = {name: draft}
        return True

    def _replace(self, file_name: str, data: bytes) -> None:
        if data:
            write_private(self._folder / file_name, data, sync=False)
        else:
            (self._folder / file_name).unlink(missing_ok=True)
