"""The palette, help and quitting."""

from kimi_tui.render.document import Document
from kimi_tui.ui.actions import ACTIONS, Action
from kimi_tui.ui.dialogs.page import Page
from kimi_tui.ui.dialogs.picker import Picker
from kimi_tui.ui.handlers.sessions import may_leave
from kimi_tui.ui.screen import ChatScreen


def _ways(screen: ChatScreen, action: Action) -> str:
    has_key = screen.keymap.keys(action.id) and not action.needs_message
    return f"{action.command} {screen.keymap.short(action.id)}" if has_key else action.command


async def palette(screen: ChatScreen) -> None:
    from kimi_tui.ui.dialogs.entry import TextEntry

    screen.close_finder()
    options = [
        (action, action.title, _ways(screen, action))
        for action in sorted(ACTIONS.values(), key=lambda action: action.group == "writing")
        if action.id != "palette"
    ]
    action = await Picker("Commands", options).ask(screen)
    if action is None:
        return
    if not action.needs_argument:
        screen.perform(action.id)
    elif argument := await TextEntry(action.title, action.argument).ask(screen):
        screen.perform(action.id, argument)


async def help(screen: ChatScreen) -> None:
    intro = "Every action is also a command, and `[keys]` in the config rebinds any of them.\n\n"
    await Page("Keys and commands", [Document(intro + screen.keymap.reference())]).ask(screen)


async def leave(screen: ChatScreen, status: int) -> None:
    if await may_leave(screen):
        await screen.kimi.leave(status)


async def quit(screen: ChatScreen) -> None:
    await leave(screen, 0)
