"""Attachments."""

import asyncio

from kimi_tui.app.attaching import add_uploads, attach_words
from kimi_tui.app.controller import ChatController
from kimi_tui.attach.paths import split_paths
from kimi_tui.core import figures
from kimi_tui.core.errors import KimiError, UsageError
from kimi_tui.core.settings import one_of


async def attach(chat: ChatController, text: str) -> None:
    if not text:
        raise UsageError("Give a file, a folder, a glob or a URL, as in /attach src/**/*.py.")
    await attach_words(chat, split_paths(text))


async def paste_image(chat: ChatController) -> None:
    from kimi_tui.attach.images import clipboard_image

    with chat.draft.while_reading():
        content = await asyncio.to_thread(clipboard_image)
    if isinstance(content, list):
        await attach_words(chat, content)
    else:
        add_uploads(chat, [content])


def detach(chat: ChatController, which: str) -> None:
    uploads = chat.draft.uploads
    if not uploads:
        raise KimiError("The draft has no attachment.")
    numbers = [str(number + 1) for number in range(len(uploads))]
    chosen = one_of(which or numbers[-1], [*numbers, "all"])
    chat.draft.detach(uploads if chosen == "all" else [uploads[int(chosen) - 1]])


def drop_images(chat: ChatController) -> None:
    if not (count := chat.drop_images()):
        raise KimiError("This branch sends no images.")
    chat.say(f"{figures.plural(count, 'image')} will no longer be sent.")
