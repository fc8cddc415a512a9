"""Sending, stopping and the draft."""

import time

from kimi_tui.attach.paths import mentioned_paths
from kimi_tui.core.attachments import Prompt
from kimi_tui.core.errors import KimiError
from kimi_tui.ui import terminal
from kimi_tui.ui.completion import parse_command
from kimi_tui.ui.handlers.tools import attach_all
from kimi_tui.ui.screen import ChatScreen, Later

CONTINUE = "Continue exactly where you left off, without repeating anything."
_DOUBLE_PRESS = 2


def send(screen: ChatScreen) -> Later:
    drafting, composer = screen.drafting, screen.composer
    if composer.before_cursor.endswith("\\"):
        composer.replace_before_cursor(1, "\n")
    elif command := parse_command(composer.text):
        composer.put("")
        screen.clear_notice()
        screen.perform(command[0].id, command[1])
    elif drafting.loading:
        raise KimiError("An attachment is still being read. Send again when its chip shows.")
    elif paths := [p for p in mentioned_paths(composer.text) if p not in drafting.mentioned]:
        return _send_with(screen, paths)
    elif drafting.prompt:
        _send_draft(screen)
    else:
        screen.transcript.select(None)
    return None


def _send_draft(screen: ChatScreen) -> None:
    screen.clear_notice()
    if screen.drafting.editing:
        screen.turns.send_edit(screen.drafting.editing)
    else:
        screen.turns.send(screen.drafting.take())


async def _send_with(screen: ChatScreen, paths: list[str]) -> None:
    text = screen.composer.text
    uploads = await attach_all(screen, paths)
    screen.drafting.mentioned.update(paths)
    if any(upload.attachment.files or upload.note for upload in uploads):
        notes = " ".join(upload.note for upload in uploads)
        screen.flash(f"{notes} Check the size, then send again.".strip(), "warning")
    elif screen.composer.text == text:
        _send_draft(screen)


def newline(screen: ChatScreen) -> None:
    screen.composer.type("\n")


def stop(screen: ChatScreen) -> None:
    screen.clear_notice()
    if screen.finder:
        screen.close_finder()
    elif screen.turns.busy:
        screen.turns.stop()
    elif screen.transcript.selected:
        screen.transcript.select(None)
    elif screen.drafting.editing:
        screen.drafting.editing = None
        screen.drafting.bring_back()
        screen.changed()
    else:
        screen.transcript.view.unselect()
        screen.transcript.panel.unselect()


def interrupt(screen: ChatScreen) -> Later:
    views = (screen.transcript.view, screen.transcript.panel)
    selected = next(filter(None, (view.selected_text() for view in views)), "")
    if text := selected or screen.composer.selected_text:
        for view in views:
            view.unselect()
        screen.composer.move_cursor(screen.composer.cursor_location)
        return copy_text(screen, text)
    if time.monotonic() - screen.interrupted_at < _DOUBLE_PRESS:
        from kimi_tui.ui.handlers.general import leave

        return leave(screen, 130)
    screen.interrupted_at = time.monotonic()
    again = f"{screen.keymap.name('interrupt')} again quits."
    if screen.turns.busy:
        screen.turns.stop()
    elif screen.drafting.take().text:
        again = f"Cleared; ctrl+z brings the text back. {again}"
    screen.flash(again)
    return None


async def copy_text(screen: ChatScreen, text: str) -> None:
    screen.flash(await terminal.copy(screen.app, text))


async def editor(screen: ChatScreen) -> None:
    text = await terminal.edit(screen.app, screen.composer.text)
    screen.drafting.put_text(text)


def retry(screen: ChatScreen) -> None:
    screen.turns.check_idle()
    if (node := screen.chat.retry_point()) is None:
        raise KimiError("There is nothing to retry yet. Send a message.")
    screen.turns.ask_after(node)


def continue_(screen: ChatScreen) -> None:
    screen.turns.check_idle()
    last = screen.transcript.latest("assistant")
    if last is None or not last.node.message.content.strip():
        raise KimiError("There is no answer to continue. /retry asks again.")
    screen.turns.send(Prompt(CONTINUE))


def unqueue(screen: ChatScreen) -> None:
    if not screen.drafting.queue:
        raise KimiError("No message is queued.")
    screen.drafting.take_back()
