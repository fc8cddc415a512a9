from pathlib import Path

import pytest

from kimi_tui.ui.actions.table import ACTIONS
from kimi_tui.ui.keymap import Keymap
from kimi_tui.ui.terminal.quirks import colour_system


@pytest.mark.parametrize(
    ("env", "colours"),
    [
        ({}, "auto"),
        ({"STY": "1.pts", "TERM": "screen.xterm-256color"}, "256"),
        ({"STY": "1.pts", "TERM": "xterm-256color"}, "256"),
        ({"STY": "1.pts", "TERM": "screen", "TMUX": "outer"}, "standard"),
        ({"TERM": "screen-256color"}, "256"),
        ({"TERM": "screen-256color", "TMUX": "socket"}, "auto"),
        ({"TERM_PROGRAM": "Apple_Terminal"}, "256"),
        ({"STY": "1.pts", "TEXTUAL_COLOR_SYSTEM": "truecolor"}, "truecolor"),
    ],
)
def test_where_colorterm_is_not_trusted(monkeypatch, env, colours):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    assert colour_system() == colours


def offered(*ids, **custom):
    keys = Keymap(ACTIONS, custom, Path("config.toml"))
    return [keys.name(action_id) for action_id in ids]


def test_apple_terminal_is_offered_only_what_it_sends(monkeypatch):
    ids = "quote", "help", "next_effort", "newline", "top", "close", "next_version"
    assert offered(*ids) == ["alt+q", "f1", "shift+tab", "ctrl+j", "ctrl+home", "alt+w", "right"]
    monkeypatch.setenv("TERM_PROGRAM", "Apple_Terminal")
    assert offered(*ids) == ["ctrl+b", "/help", "shift+tab", "ctrl+j", "/top", "/close", "right"]
    assert offered("help", help="alt+h") == ["alt+h"]
    assert Keymap(ACTIONS, {}, Path("config.toml")).lookup("f1").id == "help"
