"""The palette, help and the theme."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from kimi_tui.config.themes import load_theme
from kimi_tui.core.errors import KimiError
from kimi_tui.render.document import Document
from kimi_tui.ui.action import Action
from kimi_tui.ui.dialogs.host import Dialogs
from kimi_tui.ui.keymap import Keymap
from kimi_tui.ui.themes import Themes


def _ways(keys: Keymap, action: Action) -> str:
    has_key = keys.keys(action.id) and not action.needs_message
    return f"{action.command} {keys.short(action.id)}" if has_key else action.command


async def palette(keys: Keymap, dialogs: Dialogs, perform: Callable[[str, str], None]) -> None:
    options = [
        (action, action.title, _ways(keys, action))
        for action in sorted(keys.actions.values(), key=lambda action: action.group == "writing")
        if action.id != "palette"
    ]
    action = await dialogs.pick("Commands", options)
    if action is None:
        return
    if not action.needs_argument:
        perform(action.id, "")
    elif argument := await dialogs.enter(action.title, action.argument):
        perform(action.id, argument)


async def show_help(keys: Keymap, dialogs: Dialogs) -> None:
    intro = "Every action is also a command, and `[keys]` in the config rebinds any of them.\n\n"
    await dialogs.page("Keys and commands", [Document(intro + keys.reference())])


async def theme(themes: Themes, dialogs: Dialogs, name: str) -> None:
    def preview(name: str) -> None:
        with contextlib.suppress(KimiError):
            themes.use(name)

    def detail(path: Path) -> str:
        try:
            load_theme(path)
        except KimiError:
            return "✗ broken; choose it to see why"
        return "yours" if path.parent == themes.folder else ""

    before = themes.name
    if not name:
        options = [(n, n, detail(path)) for n, path in themes.files().items()]
        name = await dialogs.pick("Theme", options, before, preview=preview) or ""
    if name:
        themes.use(name)
        themes.remember()
    else:
        preview(before)
