"""Folders that may be too large: attaching the parts that fit, or letting the model read one."""

import os

from kimi_tui.app import browsing, chips
from kimi_tui.app.controller import ChatController
from kimi_tui.attach.exclusions import excluding, literally, split_exclusions, take_options
from kimi_tui.attach.oversize import TooLarge, tokens_by_file
from kimi_tui.attach.paths import source_of, split_paths
from kimi_tui.attach.sources import MAX_FILES, MOST_TOKENS
from kimi_tui.core.attachments import Upload
from kimi_tui.core.errors import KimiError, UsageError
from kimi_tui.core.language import phrase, tr
from kimi_tui.core.threads import in_thread
from kimi_tui.ui.dialogs.host import Dialogs
from kimi_tui.ui.dialogs.parts import Choice, PartPicker
from kimi_tui.ui.pane.pane import Pane

_ROOM_TO_ANSWER = 0.05  # the share of the context window that is kept free for the answer


async def attach(pane: Pane, dialogs: Dialogs, text: str) -> None:
    """Attach paths. If a folder does not fit, ask the user to untick parts until it does."""
    controller, before = pane.controller, pane.controller.draft.uploads
    words = take_options(split_paths(text)) if text else []
    try:
        await chips.attach(controller, text)
        large = await _nearly_fitting(pane, before)
    except TooLarge as error:
        large = error
    while large:
        if not (chosen := await _choose_parts(pane, dialogs, large)):
            return
        named = split_exclusions(large.word)[0]
        words = [word for word in words if _named_by(word) != named]
        word = excluding(large.word, map(literally, chosen.left_out))
        if chosen.read_instead:
            _detach(controller, named)
            _open(controller, word)
        else:
            words.append(word)
        try:
            await controller.attaching.attach(words)
            large = None
        except TooLarge as error:
            large = error


def _named_by(word: str) -> str:
    return source_of(split_exclusions(word)[0])


def _detach(controller: ChatController, named: str) -> None:
    uploads = controller.draft.uploads
    chips_of_it = [u for u in uploads if split_exclusions(u.attachment.source)[0] == named]
    controller.draft.swap_uploads(chips_of_it, ())


def _room_for(pane: Pane, source: str) -> int:
    """The tokens free for `source`, after the chat, the other attachments and an answer."""
    expected, named = pane.sums.forecast, split_exclusions(source)[0]
    window = expected.spec.model.window or MOST_TOKENS
    attachments = (upload.attachment for upload in pane.controller.draft.uploads)
    others = sum(a.tokens for a in attachments if split_exclusions(a.source)[0] != named)
    return min(MOST_TOKENS, round(window * (1 - _ROOM_TO_ANSWER)) - expected.size(others))


async def _nearly_fitting(pane: Pane, before: tuple[Upload, ...]) -> TooLarge | None:
    """Return a `TooLarge` error if a folder that was just attached may not fit.

    Such a folder is attached anyway, because the estimate can be too high.
    """
    added = [upload for upload in pane.controller.draft.uploads if upload not in before]
    if not added:
        return None
    source = max(added, key=lambda upload: upload.attachment.tokens).attachment.source
    own = [upload for upload in added if upload.attachment.source == source]
    if sum(upload.attachment.tokens for upload in own) <= _room_for(pane, source):
        return None
    tokens = await in_thread(tokens_by_file, own)
    return (
        TooLarge(phrase("It may not fit in the context window."), source, tokens)
        if len(tokens) > 1
        else None
    )


async def _choose_parts(pane: Pane, dialogs: Dialogs, large: TooLarge) -> Choice | None:
    named = split_exclusions(large.word)[0]
    room, can_read = max(0, _room_for(pane, large.word)), os.path.isdir(named)
    name = os.path.basename(named)
    return await dialogs.ask(PartPicker(name, large.tokens, room, MAX_FILES, can_read=can_read))


def read(controller: ChatController, text: str) -> None:
    chat = controller.chat
    if text and text.lower() != "off":
        if len(words := take_options(split_paths(text))) != 1:
            raise UsageError(phrase("Give one folder, in quotes if its name has spaces."))
        _open(controller, words[0])
    elif not (name := browsing.open_folder_name(chat)):
        raise KimiError(
            phrase("No folder is open. Give one, as in /read . or /read src --exclude tests/")
        )
    elif text:
        browsing.close_folder(chat)
        controller.changed()
        controller.say(
            tr("From your next message on, the model can no longer read {name}", name=name)
        )
    else:
        controller.say(
            tr("The model can read {name} in this chat. /read off ends that.", name=name)
        )


def _open(controller: ChatController, word: str) -> None:
    browsing.open_folder(controller.chat, word)
    controller.changed()
    name = browsing.open_folder_name(controller.chat)
    controller.say(
        tr(
            "The model can now list, search and read {name} by itself. /read off ends that.",
            name=name,
        )
    )
