"""What goes with a message besides its text, and a prompt that is not yet sent."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import PureWindowsPath
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import force_setattr, replace

from kimi_tui.core.language import Phrase, Wording, restored
from kimi_tui.core.tokens import estimate_tokens

Resumption = Literal["", "steer", "answer-now", "continue"]


class Origin(Struct, frozen=True, omit_defaults=True):
    """Where an attachment's content lies on this machine, so that a change to it can be found.

    Only an attachment that has one is ever read again.
    """

    path: str  # what stands before a file's name in its whole path; nothing, for a URL
    stamp: str = ""  # a digest of the sizes and times of the source's files, when they were read
    part: int = 0  # its place among the pages or tiles of one file
    cuts: tuple[int, ...] = ()  # the lengths of a bundle's blocks, in sessions without marked tags


class Attachment(Struct, frozen=True, omit_defaults=True):
    """The content of a "text" is wrapped when it is sent. That of a "folder" has its wrappers.

    The user may have `stopped` sending it, or only some of its files. Its `tokens` then leave
    those files out. A `name` or a `remark` that is a Phrase is still one after it was stored.
    """

    kind: Literal["text", "paste", "folder", "image"]
    name: str
    sha256: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
    size: int
    tokens: int
    media_type: str = ""
    files: int = 0
    source: str = ""  # the absolute path, glob or URL that it was read from, if any
    remark: str = ""  # what was left out or guessed, in a few words
    origin: Origin | None = None
    stopped: bool = False
    stopped_files: tuple[str, ...] = ()
    wordings: dict[str, Wording] = {}  # filled in from the phrases, by the name of the field

    def __post_init__(self) -> None:
        _keep_wordings(self, "name", "remark")

    def __hash__(self) -> int:
        return hash((self.name, self.sha256))


def imported(attachment: Attachment) -> Attachment:
    """The attachment without its local paths, as it must be in an import or an export."""
    name = attachment.name
    # A folder's name is only a label. A file's name is in the request, so it must not change.
    if attachment.kind == "folder" and (path := PureWindowsPath(name)).root:
        name = path.name or "folder"
    return replace(attachment, name=name, source="", origin=None)


class Upload(Struct, frozen=True):
    """An attachment with its content, before it is sent."""

    attachment: Attachment
    data: bytes
    note: str = ""  # the whole remark, with its advice and any warning
    wordings: dict[str, Wording] = {}

    def __post_init__(self) -> None:
        _keep_wordings(self, "note")

    def __hash__(self) -> int:
        return hash(self.attachment)


def _keep_wordings(owner: Attachment | Upload, *fields: str) -> None:
    """Note each phrase's wording for storing, and turn text that was stored back into a phrase.

    The English text is stored as well, because earlier releases read only that.
    """
    wordings = {}
    for field in fields:
        text, stored = getattr(owner, field), owner.wordings.get(field)
        if not text:
            force_setattr(owner, field, "")  # an empty phrase would be stored as a value
        elif isinstance(text, Phrase):
            wordings[field] = text.wording
        elif isinstance(said := restored(text, stored), Phrase):
            force_setattr(owner, field, said)
            wordings[field] = said.wording
    force_setattr(owner, "wordings", wordings)


class Prompt(Struct, frozen=True):
    text: str = ""
    uploads: tuple[Upload, ...] = ()
    resumes: Resumption = ""  # how it goes on with the reply before it, if it does

    def __bool__(self) -> bool:
        return bool(self.text.strip() or self.uploads)

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.text) + sum(u.attachment.tokens for u in self.uploads)


def merged(prompts: Iterable[Prompt]) -> Prompt:
    """Several prompts as one, with a blank line between their texts and no attachment twice."""
    kept = [prompt for prompt in prompts if prompt]
    uploads = dict.fromkeys(upload for prompt in kept for upload in prompt.uploads)
    return Prompt("\n\n".join(prompt.text for prompt in kept if prompt.text), tuple(uploads))


_UNSAFE_IN_NAME = re.compile('["<\n\r]')
_ESCAPES = {"&": "amp", '"': "quot", "<": "lt", ">": "gt", "\n": "#10", "\r": "#13"}


def breaks_wrapper(tag: str, name: str, text: str) -> bool:
    """Whether the name or the text could be taken for the end of a wrapper with this tag."""
    return bool(_UNSAFE_IN_NAME.search(name) or re.search(rf"<\s*+/\s*+(?i:{tag})(?![\w-])", text))


def wrapped(tag: str, name: str, text: str) -> str:
    """The text, unchanged, between tags that neither it nor its name can close.

    Where plain tags would not do, they are marked with the text's digest, which it cannot hold.
    """
    if breaks_wrapper(tag, name, text):
        tag += "-" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
        name = "".join(f"&{_ESCAPES[c]};" if c in _ESCAPES else c for c in name)
    return f'<{tag} name="{name}">\n{text}\n</{tag}>'


def file_block(name: str, text: str) -> str:
    """A stored "text" as it is sent. A file that would break these tags is stored `wrapped`."""
    return f'<file name="{name}">\n{text}\n</file>'
