"""Choosing and saving a role."""

from pathlib import Path

from kimi_tui.app.controller import ChatController
from kimi_tui.app.instructions import system, take_role
from kimi_tui.config.named_files import named_files
from kimi_tui.config.roles import load_role, role_path
from kimi_tui.config.roles import save_role as write_role
from kimi_tui.core.errors import KimiError, UsageError
from kimi_tui.ui.dialogs.host import Dialogs


async def role(controller: ChatController, dialogs: Dialogs, folder: Path, name: str) -> None:

    roles = named_files(folder)
    if name.lower() == "off" and "off" not in roles:
        system(controller, "off")
        return
    if not (name or roles):
        raise KimiError(f"There is no role yet. /save-role NAME writes one in {folder}.")
    options = [(name, name, "") for name in roles]
    if not (name := name or await dialogs.pick("Role", options) or ""):
        return
    await take_role(controller, load_role(folder, name))


async def save_role(controller: ChatController, dialogs: Dialogs, folder: Path, name: str) -> None:

    if not name:
        raise UsageError("Give it a name, as in /save-role reviewer.")
    path = role_path(folder, name)
    if path.exists() and not await dialogs.confirm("Replace this role?", str(path), "Replace"):
        return
    write_role(path, controller.chat.settings)
    controller.say(f"Saved the system prompt, model, effort and search as {path}")
