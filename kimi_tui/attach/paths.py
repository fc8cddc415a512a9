"""From what a user types, mentions or drops on the terminal to attachments."""

import glob
import itertools
import os
import re
import shlex
from pathlib import Path
from urllib.parse import urlsplit

from msgspec.structs import replace

from kimi_tui.attach.content import MAX_FILE_BYTES, file_upload
from kimi_tui.core import figures
from kimi_tui.core.attachments import Attachment, Prompt, Upload
from kimi_tui.core.errors import UsageError
from kimi_tui.core.text import one_line, read_file, redact, repair

MAX_UPLOAD_BYTES = 70_000_000  # 100 MB once it is in base64
_MENTION = re.compile(r'(?<!\S)@(?:"([^"\n]+)"|(\S+))')


def _local(word: str) -> str:
    if word.startswith("file://"):
        from urllib.request import url2pathname

        return url2pathname(urlsplit(word).path)
    return os.path.expanduser(word) if "\0" not in word else ""


def split_paths(text: str) -> list[str]:
    """One path as it stands, or several quoted or escaped as a terminal drops them."""
    text = text.strip()
    if os.path.exists(_local(text)):
        return [text]
    try:
        return [word.strip('"') for word in shlex.split(text, posix=os.name == "posix")]
    except ValueError:
        return [text]


def dropped_paths(pasted: str) -> list[str]:
    """The paths in a paste, if it is nothing but absolute paths that exist."""
    words = split_paths(pasted) if len(pasted) < 8192 else []
    paths = [_local(word) for word in words]
    real = all(os.path.isabs(p) and os.path.exists(p) and p.strip("/") for p in paths)
    return paths if real else []


def mentioned_paths(text: str) -> list[str]:
    """Each `@path` that names something; `@someone` is only text."""
    found = []
    for quoted, bare in _MENTION.findall(text):
        for word in (quoted or bare, bare.rstrip(".,;:!?)，。")):
            path = _local(word)
            if word and (os.path.exists(path) or ("*" in path and next(glob.iglob(path), None))):
                found.append(word)
                break
    return list(dict.fromkeys(found))


def source_of(word: str) -> str:
    """The same text for every way of writing one path."""
    return repair(os.path.abspath(_local(word)))


def attach(word: str) -> tuple[Upload, ...]:
    """What a path or a glob names, ready to send. This reads files, so keep it off the loop."""
    upload = _read(word)
    return (replace(upload, attachment=replace(upload.attachment, source=source_of(word))),)


def _read(word: str) -> Upload:
    from kimi_tui.attach.folders import MAX_FILES, folder_upload

    text = _local(word)
    path = Path(text)
    if os.path.isdir(text):
        return folder_upload(word, path)
    if os.path.lexists(text) or not glob.has_magic(text):
        if not text:
            raise UsageError("The path to attach is empty. Give a file, a folder or a glob.")
        return file_upload(read_file(path, MAX_FILE_BYTES), path.name)
    fixed = itertools.takewhile(lambda part: not glob.has_magic(part), path.parts)
    matches = itertools.islice(glob.iglob(text, recursive=True), MAX_FILES + 1)
    return folder_upload(word, Path(*fixed), map(Path, sorted(matches)))


def check_prompt(prompt: Prompt, window: int | None) -> None:
    """Refuse what holds an API key, or cannot fit in any request, naming the part at fault."""
    texts = [(u.attachment.name, u.data.decode("latin-1")) for u in prompt.uploads]
    for name, text in (("The message", prompt.text), *texts):
        if redact(text) != text:
            raise UsageError(
                f"{name} has your API key in it, so it was not sent. Take the key out."
            )
    attachments = [upload.attachment for upload in prompt.uploads]
    if sum(attachment.size for attachment in attachments) > MAX_UPLOAD_BYTES:
        largest = max(attachments, key=lambda attachment: attachment.size)
        raise UsageError(
            f"The attachments are past the 100 MB that a request may be. Remove {largest.name}."
        )
    if window and prompt.tokens > window:
        part = max(attachments, key=lambda a: a.tokens).name if attachments else "some of the text"
        raise UsageError(
            f"This message has about {figures.tokens(prompt.tokens)} tokens, and the window holds "
            f"{figures.tokens(window)}. Remove {part}."
        )


def describe(attachment: Attachment) -> str:
    parts = [one_line(attachment.name, 40), figures.size(attachment.size)]
    if attachment.files:
        parts.insert(1, figures.plural(attachment.files, "file"))
    return " · ".join([*parts, f"~{figures.tokens(attachment.tokens)} tokens"])
