"""Turning keys, pastes and clicks into calls."""

import time
from typing import TYPE_CHECKING

from textual import events

from kimi_tui.attach.content import paste_upload
from kimi_tui.attach.paths import dropped_paths
from kimi_tui.core.text import is_web_link, safe
from kimi_tui.ui.entries import Fold

if TYPE_CHECKING:
    from kimi_tui.ui.screen import ChatScreen

BIG_PASTE_CHARS, BIG_PASTE_LINES = 4000, 50
_ARROWS = {"up": -1, "down": 1}


def take_key(screen: "ChatScreen", event: events.Key) -> bool:
    """Whether the key was used, and so is not for the text box."""
    transcript, key = screen.transcript, event.key
    action = screen.keymap.lookup(key, on_message=transcript.selected is not None)
    if not action or action.id != "interrupt":
        screen.interrupted_at = 0
    if screen.finder:
        screen.sync_draft()
        if key in _ARROWS or (action and action.id in ("send", "find")):
            screen.step_match(_ARROWS.get(key, -1))
            return True
        if action and action.group not in ("reading", "general"):
            screen.close_finder()
            if action.id in ("stop", "interrupt", "newline"):
                return True
    elif key in (*_ARROWS, "tab", "enter", "escape") and _suggestion_key(screen, key):
        screen.sync_draft()
        return True
    if action:
        screen.perform(action.id)
        return True
    if transcript.selected and key in _ARROWS:
        screen.perform("select_previous" if key == "up" else "select_next")
        return True
    if transcript.selected:
        transcript.select(None)
        screen.redraw()
    return key in _ARROWS and _recall(screen, _ARROWS[key])


def _suggestion_key(screen: "ChatScreen", key: str) -> bool:
    drafting, composer = screen.drafting, screen.composer
    drafting.update_suggestions()
    if not drafting.suggestions or (key == "escape" and screen.turns.busy):
        return False
    chosen = drafting.suggestions[drafting.highlighted]
    if key in _ARROWS:
        drafting.highlighted = (drafting.highlighted + _ARROWS[key]) % len(drafting.suggestions)
    elif key == "escape":
        drafting.dismiss_suggestions()
    elif key == "enter" and not chosen.action and not drafting.highlighted:
        return False  # a path is completed by tab, or by enter once one was picked
    else:
        composer.replace_before_cursor(chosen.replaces, chosen.text)
        if chosen.action:
            return key == "tab" or chosen.action.needs_argument
        if chosen.text.endswith(" "):
            drafting.mentioned.add(chosen.label)
            screen.perform("attach", chosen.label)
    return True


def _recall(screen: "ChatScreen", step: int) -> bool:
    composer = screen.composer
    if step < 0 and not composer.text and screen.drafting.queue:
        screen.perform("unqueue")
        return True
    at_edge = composer.cursor_at_first_line if step < 0 else composer.cursor_at_last_line
    return at_edge and screen.drafting.recall(step)


def take_paste(screen: "ChatScreen", text: str) -> bool:
    screen.transcript.select(None)
    big = len(text) > BIG_PASTE_CHARS or text.count("\n") > BIG_PASTE_LINES
    # The text box would draw controls as they are, and turn some into line breaks.
    if big or safe(text) != text:
        screen.close_finder()
        screen.drafting.add(paste_upload(text))
        screen.sync_draft()
        return True
    if screen.finder or screen.composer.text.startswith("/") or not dropped_paths(text):
        return False
    screen.perform("attach", text)
    return True


def press(screen: "ChatScreen", item: int, action: str) -> None:
    """A click in the conversation."""
    transcript = screen.transcript
    if action.startswith("open "):
        return open_link(screen, action)
    entry = transcript.entries[item] if item < len(transcript.entries) else None
    message = transcript.messages.get(entry.node.id) if entry else None
    if action == "fold" and isinstance(entry, Fold):
        transcript.toggle([entry])
    elif action == "reasoning":
        hide = screen.panel_open and transcript.in_panel is message
        transcript.show_reasoning(message)
        screen.show_panel(not hide)
    elif action:
        transcript.select(message, reveal=False)
        screen.perform(action)
    # The click that focuses the window must not turn the next letters typed into actions.
    elif time.monotonic() - screen.focused_at > 0.3 and not screen.finder:
        transcript.select(None if message is transcript.selected else message, reveal=False)
    return screen.redraw()


def open_link(screen: "ChatScreen", action: str) -> None:
    url = action.removeprefix("open ")
    if is_web_link(url) and url.isprintable():
        screen.app.open_url(url)
        screen.flash(f"Asked the browser to open {url}")
    elif action:
        screen.flash(f"Only http and https links open. This one is {url}", "warning")
