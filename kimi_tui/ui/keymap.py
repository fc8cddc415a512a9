"""Maps keys to actions: the defaults in the action table, overridden by the user's `[keys]`."""

import re
from collections.abc import Mapping
from pathlib import Path

from kimi_tui.core.errors import UsageError, nearest
from kimi_tui.core.language import joined, local, phrase, tr
from kimi_tui.core.settings import one_of
from kimi_tui.ui.action import GROUPS, Action
from kimi_tui.ui.terminal.quirks import key_arrives

_NAMED = (
    *("enter", "escape", "tab", "space", "backspace", "delete", "insert", "home", "end"),
    *("pageup", "pagedown", "up", "down", "left", "right"),
    *("slash", "backslash", "comma", "full_stop", "minus", "underscore"),
    *(f"f{number}" for number in range(1, 25)),
)
_SPELLINGS = {"esc": "escape", "return": "enter", "control": "ctrl", "pgup": "pageup"}
_UNSENDABLE = ("ctrl+m", "ctrl+i", "ctrl+h", "ctrl+enter")
_SHORT = {"ctrl+": "^", "shift+tab": "⇧⇥", "escape": "esc", "left": "←", "right": "→"}


def _key(text: str, action: Action) -> str:
    *modifiers, name = (_SPELLINGS.get(p, p) for p in re.split(r"\s*[+-]\s*", text.strip().lower()))
    if not re.fullmatch("[a-z0-9]", name) and name not in _NAMED:
        raise UsageError(
            joined(" ", [phrase('"{text}" is not a key.', text=text), nearest(name, _NAMED)])
        )
    held = sorted({one_of(modifier, ("ctrl", "alt", "shift", "super")) for modifier in modifiers})
    key = name.upper() if held == ["shift"] and len(name) == 1 else "+".join([*held, name])
    if key in _UNSENDABLE:
        raise UsageError(phrase("terminals cannot send {key}. Choose another key.", key=key))
    if len(key) == 1 and not action.needs_message:
        raise UsageError(phrase('"{key}" is needed for typing. Add ctrl+ or alt+ to it.', key=key))
    return key


class Keymap:
    """The key bindings in effect.

    A key that the user assigns to one action is removed from any action that had it by default.
    """

    def __init__(
        self,
        actions: Mapping[str, Action],
        custom: Mapping[str, str | tuple[str, ...]],
        source: Path,
    ) -> None:
        self.actions = actions
        chosen: dict[tuple[bool, str], Action] = {}
        rebound = set()
        for name, value in custom.items():
            try:
                action = actions[one_of(name.replace("-", "_"), actions)]
                rebound.add(action.id)
                texts = value.split(",") if isinstance(value, str) else value
                for key in (_key(text, action) for text in texts if text.strip()):
                    other = chosen.setdefault((action.needs_message, key), action)
                    if other != action:
                        raise UsageError(
                            phrase(
                                "{key} is given to {action} too. Choose another key.",
                                key=key,
                                action=other.id,
                            )
                        )
            except UsageError as error:
                raise UsageError(joined(": ", [source, f"keys.{name}", error])) from None
        self._by_key = {
            (action.needs_message, key): action
            for action in self.actions.values()
            if action.id not in rebound
            for key in action.keys.split(",")
            if key
        } | chosen
        self._keys: dict[str, list[str]] = {action_id: [] for action_id in self.actions}
        self._offered: dict[str, str] = {}
        for (_, key), action in self._by_key.items():
            self._keys[action.id].append(key)
            if action.id in rebound or key_arrives(key):  # trust keys that the user has bound
                self._offered.setdefault(action.id, key)

    def lookup(self, key: str, *, on_message: bool = False) -> Action | None:
        key = key.replace("\r", "enter")  # with extended keys on, tmux sends enter as "\r"
        return self._by_key.get((on_message, key)) or self._by_key.get((False, key))

    def keys(self, action_id: str) -> list[str]:
        return self._keys[action_id]

    def name(self, action_id: str) -> str:
        """The key to tell the user to press, or the command if this terminal sends no such key."""
        name = self._offered.get(action_id, self.actions[action_id].command)
        return name.replace("escape", "esc")

    def short(self, action_id: str) -> str:
        name = self.name(action_id)
        for long, short in _SHORT.items():
            name = name.replace(long, short)
        return name

    def reference(self) -> str:
        """Every action as Markdown tables, for help and for the manual."""
        lines, header = [], tr("| Action | Keys | Command |")
        for group, heading in GROUPS.items():
            lines += [f"## {local(heading)}", "", header, "| --- | --- | --- |"]
            for action in self.actions.values():
                if action.group == group:
                    command = action.usage.replace("|", "\\|")
                    commands = ", ".join(f"`{name}`" for name in (command, *action.aliases))
                    keys = ", ".join(self._keys[action.id])
                    lines.append(f"| {local(action.title)} | {keys} | {commands} |")
            lines.append("")
        return "\n".join(lines)
