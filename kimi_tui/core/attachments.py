"""What goes with a message besides its text, and a prompt that is not yet sent."""

from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec import Meta, Struct

from kimi_tui.core.usage import estimate_tokens


class Attachment(Struct, frozen=True, omit_defaults=True):
    kind: Literal["text", "paste", "folder", "image"]
    name: str
    sha256: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
    size: int
    tokens: int
    media_type: str = ""
    files: int = 0
    source: str = ""  # the absolute path that it was read from, if any


class Upload(Struct, frozen=True):
    """An attachment with its content, before it is sent."""

    attachment: Attachment
    data: bytes
    note: str = ""


class Prompt(Struct, frozen=True):
    text: str = ""
    uploads: tuple[Upload, ...] = ()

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


def file_block(name: str, text: str) -> str:
    return f'<file name="{name}">\n{text}\n</file>'
