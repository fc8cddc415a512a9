"""The text box and its menu, showing the chat's draft or, during a find, the query."""

from collections.abc import Callable
from pathlib import Path

from kimi_tui.core.language import local, phrase
from kimi_tui.ui.action import Action
from kimi_tui.ui.commands import with_saved_prompts
from kimi_tui.ui.completion import ProjectFiles, Suggestion, suggest
from kimi_tui.ui.keymap import Keymap
from kimi_tui.ui.pane.pane import Pane
from kimi_tui.ui.widgets.composer import Composer

PLACEHOLDER = phrase("Ask anything. / for commands, @ to attach")
_FINDING = phrase("Find in the chat and its reasoning")
_COMPARING = phrase("Type a message for each model, or press enter to resend your last one")


class TextBox:
    """Connects the text box to the shown chat, and holds the state of the completion menu.

    `browsing` is true once the user has moved in the menu, so that enter accepts the highlighted
    entry.
    """

    def __init__(self, keys: Keymap, prompts_folder: Path, on_change: Callable[[], None]) -> None:
        self.prompts_folder = prompts_folder
        self.composer = Composer(self._edited)
        self.suggestions: list[Suggestion] = []
        self.highlighted = 0
        self.browsing = False
        self._actions = keys.actions
        self._on_change = on_change
        self._pane: Pane | None = None
        self._suggested_for: tuple[str, str] | None = None
        self._following = self._dismissed = False
        self._files = ProjectFiles(self._files_listed)

    def commands(self) -> dict[str, Action]:
        return with_saved_prompts(self._actions, self.prompts_folder)

    def _fitting(self) -> list[str]:
        from kimi_tui.ui.moments import fitting_commands

        return fitting_commands(self._pane.controller) if self._pane else []

    def _files_listed(self) -> None:
        if not (self.browsing or self._dismissed):
            self._suggested_for = None
            self.update_menu()
            self._on_change()

    def show(self, pane: Pane) -> None:
        if pane is not self._pane:
            self._pane = pane
            self.follow()
            self.composer.history.clear()  # or ctrl+z would bring in another chat's text

    def follow(self) -> None:
        """Update the box to show the chat's draft, or the finder's query during a find."""
        if self._pane is None:
            return
        finder, controller = self._pane.finder, self._pane.controller
        comparing = controller.variants and controller.chat.tree.nodes
        placeholder = _FINDING if finder else _COMPARING if comparing else PLACEHOLDER
        self.composer.placeholder = local(placeholder)
        text = finder.query if finder else controller.draft.text
        if text != self.composer.text:
            self._following = True
            self.composer.put(text)
            self._following = False
            self.dismiss_menu()

    def type(self, text: str) -> None:
        self.composer.type(text)

    def _edited(self) -> None:
        if self._pane is None or self._following:
            return
        if self._pane.finder:
            self._pane.find(self.composer.text)
        else:
            draft = self._pane.controller.draft
            draft.edited(self.composer.text, by_keys=self.composer.is_typing)
            self.update_menu()
        self._on_change()

    def update_menu(self) -> None:
        state = self.composer.text, self.composer.before_cursor
        if state != self._suggested_for:
            self._suggested_for = state
            self.suggestions = suggest(*state, self.commands, self._fitting, self._files)
            self.highlighted, self.browsing, self._dismissed = 0, False, False

    def move_in_menu(self, by: int) -> None:
        self.highlighted, self.browsing = (self.highlighted + by) % len(self.suggestions), True
        self._on_change()

    def dismiss_menu(self) -> None:
        self._suggested_for = self.composer.text, self.composer.before_cursor
        self.suggestions, self._dismissed = [], True
        self._on_change()
