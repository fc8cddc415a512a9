"""Adding attachments to a chat's draft."""

import asyncio
from collections.abc import Sequence

from kimi_tui.app.controller import ChatController
from kimi_tui.app.draft import with_uploads
from kimi_tui.attach import paths
from kimi_tui.core.attachments import Prompt, Upload


def add_uploads(controller: ChatController, uploads: Sequence[Upload]) -> None:
    """Raises, and adds nothing, if the message could then not be sent."""
    together = with_uploads(Prompt("", controller.draft.uploads), uploads)
    paths.check_prompt(together, controller.chat.spec.model.window)
    controller.draft.attach(uploads)
    for upload in uploads:
        if upload.note:
            controller.say(upload.note, "warning")


async def attach_words(controller: ChatController, words: Sequence[str]) -> None:
    with controller.draft.while_reading():
        for word in words:
            add_uploads(controller, await asyncio.to_thread(paths.attach, word))
