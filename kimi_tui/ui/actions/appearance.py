"""Choosing the theme."""

import contextlib
from pathlib import Path

from kimi_tui.config.themes import load_theme
from kimi_tui.core.errors import KimiError
from kimi_tui.ui.dialogs.host import Dialogs
from kimi_tui.ui.themes import Themes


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
