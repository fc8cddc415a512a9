"""Dealing with the terminal itself: its clipboard, bell and editor."""

import asyncio
import os
import sys
from pathlib import Path
from typing import Any

from textual.app import App

from kimi_tui.core.errors import KimiError


def _system_copy(text: str) -> bool:
    import pyperclip

    try:
        pyperclip.copy(text)
        return pyperclip.paste() == text  # its helpers' failures are otherwise silent
    except (pyperclip.PyperclipException, OSError, UnicodeError):
        return False


async def copy(app: App[Any], text: str) -> str:
    """Returns what can truthfully be said about it."""
    remote = any(name in os.environ for name in ("SSH_CONNECTION", "SSH_TTY", "SSH_CLIENT"))
    if not remote and await asyncio.to_thread(_system_copy, text):
        return "Copied."
    app.copy_to_clipboard(text)
    return "Sent to the terminal to copy (OSC 52). Not every terminal allows that."


def notify(app: App[Any], how: str) -> None:
    if how == "desktop" and sys.__stderr__ and not app.is_headless:
        print("\x1b]9;kimi-tui: the reply has ended\a", end="", file=sys.__stderr__, flush=True)
    elif how == "bell":
        app.bell()


async def edit(app: App[Any], text: str) -> str:
    import shlex
    import subprocess
    import tempfile

    from textual.app import SuspendNotSupported

    from kimi_tui.attach.content import file_text

    posix = os.name == "posix"
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("vi" if posix else "notepad")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "draft.md")
        path.write_bytes(text.encode())

        def run() -> str:
            try:
                status = subprocess.call([*shlex.split(editor, posix=posix), str(path)])
            except (OSError, ValueError) as error:
                return str(error)
            return f"exit status {status}" if status else ""

        try:
            # In a thread, so that a reply goes on being received and saved meanwhile.
            with app.batch_update(), app.suspend():
                fault = await asyncio.to_thread(run)
        except SuspendNotSupported:
            fault = "this terminal cannot be handed over"
        app.refresh(layout=True)
        if fault or not path.exists():
            raise KimiError(f"{editor} failed ({fault}). The draft is unchanged; check $EDITOR.")
        return file_text(path.read_bytes(), "The draft").removesuffix("\n")
