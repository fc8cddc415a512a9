"""Sending, stopping and the draft."""

from collections.abc import Callable
from functools import partial

from kimi_tui.app.controller import ChatController
from kimi_tui.core.errors import KimiError
from kimi_tui.ui import terminal
from kimi_tui.ui.action import Later
from kimi_tui.ui.actions.chats import version_index
from kimi_tui.ui.actions.leaving import Leaving
from kimi_tui.ui.commands import Command, parse_command
from kimi_tui.ui.keymap import Keymap
from kimi_tui.ui.link.app import TerminalApp
from kimi_tui.ui.pane.pane import Pane
from kimi_tui.ui.widgets.composer import Composer


def send(pane: Pane, composer: Composer, keys: Keymap, perform: Callable[[str, str], None]) -> None:
    chat, draft = pane.controller, pane.controller.draft
    if composer.before_cursor.endswith("\\"):
        composer.replace_before_cursor(1, "\n")
        return
    command = parse_command(draft.text, keys.actions)
    if isinstance(command, Command):
        draft.put_text("")
        chat.say()
        perform(command.action.id, command.argument)
    elif command and draft.hold_once(draft.text):
        chat.say(command.reason, "error")
    elif draft.prompt or chat.variants or draft.reading:
        chat.send()
    elif pane.comparison:
        perform("pick", "")
    else:
        pane.select(None)


def stop(pane: Pane, number: str) -> None:
    """With a number, one version of a comparison. Else the first of these that applies."""
    chat = pane.controller
    chat.say()
    if number:
        if chat.comparison is None:
            raise KimiError("No comparison is running. /stop with no number stops the reply.")
        chat.comparison.runs[version_index(chat.comparison, number)].stop()
    elif pane.finder:
        pane.close_finder()
    elif chat.jobs.busy:
        chat.jobs.stop()
    elif pane.has_selected_message:
        pane.select(None)
    elif chat.variants:
        chat.compare(())
    elif chat.draft.editing:
        chat.draft.cancel_edit()
    else:
        for view in pane.selectable:
            view.unselect()


def interrupt(
    pane: Pane, composer: Composer, leaving: Leaving, keys: Keymap, app: TerminalApp
) -> Later:
    chat = pane.controller
    if text := pane.take_selected_text() or composer.selected_text:
        composer.move_cursor(composer.cursor_location)
        return copy_text(chat, app, text)
    if leaving.is_second_interrupt():
        return leaving.quit(130, keys.name("quit"))
    again = f"{keys.name('interrupt')} again quits."
    if chat.jobs.busy:
        chat.jobs.stop()
    elif chat.draft.clear():
        again = f"Cleared; ctrl+z brings it back. {again}"
    chat.say(again)
    return None


async def copy_text(chat: ChatController, app: TerminalApp, text: str) -> None:
    chat.say(await terminal.copy(app, text))


async def editor(chat: ChatController, app: TerminalApp) -> None:
    await chat.edit_outside(partial(terminal.edit, app))
