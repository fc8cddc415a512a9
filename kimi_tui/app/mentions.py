"""Reading the files that a message mentions, at the moment that it is sent."""

import asyncio
from collections.abc import Collection
from typing import NamedTuple

from kimi_tui.app.draft import with_uploads
from kimi_tui.attach import paths
from kimi_tui.core.attachments import Prompt


class Read(NamedTuple):
    """With a `doubt`, the user should look at the chips before the message goes."""

    prompt: Prompt
    doubt: str = ""


async def read_mentions(prompt: Prompt, declined: Collection[str]) -> Read:
    """A mention always gives the file as it is now, in place of any chip read earlier."""
    if "@" not in prompt.text:
        return Read(prompt)
    return await asyncio.to_thread(_read, prompt, declined)


def _read(prompt: Prompt, declined: Collection[str]) -> Read:
    words = [w for w in paths.mentioned_paths(prompt.text) if paths.source_of(w) not in declined]
    uploads = [upload for word in words for upload in paths.attach(word)]
    seen = {upload.attachment.source for upload in prompt.uploads}
    unseen = [upload for upload in uploads if upload.attachment.source not in seen]
    doubt = ""
    if any(upload.attachment.files or upload.note for upload in unseen):
        notes = " ".join(upload.note for upload in unseen)
        doubt = f"{notes} Check the size, then send again.".strip()
    return Read(with_uploads(prompt, uploads), doubt)
