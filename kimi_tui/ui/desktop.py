"""The user's clipboard and editor."""

import asyncio
import contextlib
import os
from pathlib import Path
from typing import Any

from textual.app import App

from kimi_tui.core.errors import KimiError
from kimi_tui.core.language import phrase, tr
from kimi_tui.core.systems import system


def _system_copy(text: str) -> bool:
    import pyperclip

    try:
        pyperclip.copy(text)
        return pyperclip.paste() == text  # pyperclip's helper programs can fail silently
    except (pyperclip.PyperclipException, OSError, UnicodeError):
        return False


async def copy(app: App[Any], text: str) -> str:
    """Copy text to the clipboard, and return a notice for the user.

    The notice says "Copied" only if the copy could be verified.
    """
    remote = any(name in os.environ for name in ("SSH_CONNECTION", "SSH_TTY", "SSH_CLIENT"))
    if not remote and await asyncio.to_thread(_system_copy, text):
        return tr("Copied.")
    app.copy_to_clipboard(text)
    return tr(
        "Asked the terminal to copy it. If nothing pastes, allow clipboard access (OSC 52) in the "
        "terminal's settings."
    )


def editor_command() -> list[str]:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or system.DEFAULT_EDITOR
    return split_command(editor, posix=system.BACKSLASH_ESCAPES)


def split_command(command: str, *, posix: bool) -> list[str]:
    """Split a command line into words.

    A program's path may contain unquoted spaces, and on Windows it may contain backslashes.
    """
    import shlex
    import shutil

    if shutil.which(command):
        return [command]
    words = shlex.split(command, posix=posix)
    # Outside POSIX mode, shlex leaves the quotes on the words.
    return words if posix else [word.strip('"') for word in words]


async def edit(app: App[Any], path: Path) -> None:
    """Open a file in the user's editor, and wait for the editor to exit.

    The event loop keeps running meanwhile, so replies are still received and saved.
    """
    from textual.app import SuspendNotSupported

    try:
        with app.batch_update(), app.suspend():
            # The editor runs as a task, so that we take the terminal back even if we are cancelled.
            editing = asyncio.create_task(_run_editor(path))
            with contextlib.suppress(asyncio.CancelledError):
                await editing
    except SuspendNotSupported:
        raise KimiError(phrase("An editor cannot be opened in this terminal.")) from None
    app.refresh(layout=True)
    if fault := editing.result():
        raise KimiError(
            phrase(
                "The editor failed ({reason}). Check that $VISUAL or $EDITOR names your editor.",
                reason=fault,
            )
        )


async def _run_editor(path: Path) -> str:
    try:
        command = system.program_command([*editor_command(), str(path)])
        if isinstance(command, str):
            process = await asyncio.create_subprocess_shell(command)
        else:
            process = await asyncio.create_subprocess_exec(*command)
    except (OSError, ValueError) as error:
        return str(error)
    try:
        status = await process.wait()
    finally:
        if process.returncode is None:
            process.terminate()
    return phrase("exit status {status}", status=status) if status else ""
