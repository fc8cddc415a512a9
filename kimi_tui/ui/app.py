"""The application: its theme, its start and its every way of ending."""

import asyncio
import gc
import importlib
import time
from typing import Any

from textual.screen import Screen
from textual.theme import Theme as TextualTheme

from kimi_tui.chat.chat import Chat
from kimi_tui.config.themes import DEFAULT_THEME, Theme, built_in_folder, load_theme, theme_files
from kimi_tui.core.attachments import Upload
from kimi_tui.core.errors import KimiError, MissingKey, UsageError
from kimi_tui.core.settings import one_of
from kimi_tui.core.text import crash_report
from kimi_tui.render.palette import Palette
from kimi_tui.ui.keymap import Keymap
from kimi_tui.ui.link.app import TerminalApp
from kimi_tui.ui.screen import ChatScreen

_WARM_UP = ("kimi_tui.api.client", "kimi_tui.render.inline", "kimi_tui.render.code", "filelock")


def _textual_theme(name: str, theme: Theme) -> TextualTheme:
    colour = {k: v if v.startswith("#") else f"ansi_{v}" for k, v in theme.colors.items()}
    ansi = not theme.colors["background"].startswith("#")
    variables = {
        "k-border": colour["border"],
        "k-muted": colour["muted"],
        "k-selection": colour["selection"],
        "k-selection-style": "reverse" if theme.colors["selection"] == "default" else "none",
    }
    if ansi:
        variables |= {"ansi-background": "ansi_default", "ansi-foreground": "ansi_default"}
    return TextualTheme(
        name,
        primary=colour["accent"],
        accent=colour["accent"],
        foreground=colour["text"],
        background=colour["background"],
        surface=colour["surface"],
        dark=theme.dark,
        ansi=ansi,
        variables=variables,
    )


class KimiApp(TerminalApp, inherit_bindings=False):
    """`last_words` are for stderr, once the terminal is restored."""

    CSS_PATH = "app.tcss"
    TITLE = "kimi-tui"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False

    def __init__(
        self,
        chat: Chat,
        flags: dict[str, Any] | None = None,
        uploads: tuple[Upload, ...] = (),
        *,
        pick: bool = False,
    ) -> None:
        super().__init__()
        self.flags = flags or {}
        self.last_words: list[str] = []
        self._uploads = uploads
        self.picking = pick
        self._notes = [upload.note for upload in uploads if upload.note]
        workspace, config = chat.workspace, chat.workspace.config
        self._themes = workspace.paths.themes
        shown = workspace.picks.get("panel", str(config.reasoning_panel)) != "False"
        self.main = ChatScreen(chat, Keymap(config.keys, workspace.paths.config_file), shown)
        self.main.fit(*self.console.size)
        try:
            configured = config.theme and one_of(config.theme, theme_files(self._themes))
        except UsageError as error:
            raise UsageError(f"{workspace.paths.config_file}: theme: {error}") from None
        few_colours = self.console.color_system in ("standard", "windows")
        default = "terminal" if few_colours else DEFAULT_THEME
        try:
            self.use_theme(workspace.picks.get("theme", config.theme) or configured or default)
        except KimiError as error:
            self._notes.append(str(error))
            self._apply_theme(default, load_theme(built_in_folder() / f"{default}.toml"))

    def use_theme(self, name: str) -> None:
        files = theme_files(self._themes)
        name = one_of(name, files)
        self._apply_theme(name, load_theme(files[name]))

    def _apply_theme(self, name: str, theme: Theme) -> None:
        if self.no_color:
            theme = load_theme(built_in_folder() / "terminal.toml")
        self.theme_name = name
        self.palette = Palette(theme, colour=not self.no_color)
        self.register_theme(_textual_theme(f"kimi-{name}", theme))
        self.theme = f"kimi-{name}"

    def get_default_screen(self) -> Screen[None]:
        return self.main

    def started(self) -> None:
        screen, workspace = self.main, self.main.chat.workspace
        for upload in self._uploads:
            screen.drafting.add(upload)
        for note in self._notes:
            screen.flash(note, "warning")
        self.end_on_signals()
        self.set_timer(0.3, self._warm_up)
        try:
            workspace.check(screen.chat.spec.provider)
        except MissingKey:
            if not screen.chat.tree.nodes and not self.picking:
                self.call_later(screen.perform, "provider")
        if self.picking:
            self.call_later(screen.perform, "sessions")

    def _warm_up(self) -> None:
        """Load what the first send needs, now that the user can type."""

        async def load() -> None:
            toolbox = self.main.chat.workspace.toolbox
            await asyncio.to_thread(lambda: list(map(importlib.import_module, _WARM_UP)))
            if not self.is_headless:
                gc.freeze()
            if toolbox.loading:
                await toolbox.loaded()
                self.main.changed()

        if not self.main.closed:
            self.main.spawn(load())

    def on_app_focus(self) -> None:
        self.main.focused_at = time.monotonic()

    def must_end(self, status: int) -> None:
        self.main.spawn(self.leave(status))

    async def leave(self, status: int = 0) -> None:
        await self.main.close()
        chat = self.main.chat
        if chat.save_fault:
            self.last_words.append(f"The end of the chat was not saved: {chat.save_fault}.")
        self.exit(return_code=status)

    def action_leave(self) -> None:
        self.main.perform("quit")

    async def on_unmount(self) -> None:
        await self.main.close()

    def crash(self, error: Exception) -> None:
        self._handle_exception(error)

    def _handle_exception(self, error: Exception) -> None:
        """Textual's own report prints local variables, and an API key may be among them."""
        if self.is_headless:
            super()._handle_exception(error)
            return
        self.last_words.append(f"A bug ended the chat; -c resumes it.\n{crash_report(error)}")
        self.exit(return_code=1)
