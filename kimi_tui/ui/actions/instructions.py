"""Standing instructions: the system prompt, roles and saved prompts."""

from kimi_tui.app.controller import ChatController
from kimi_tui.app.instructions import read_system_file, role_settings
from kimi_tui.attach.paths import split_paths
from kimi_tui.chat.launch import default_model
from kimi_tui.config.named_files import named_files
from kimi_tui.core import figures
from kimi_tui.core.errors import KimiError, UsageError
from kimi_tui.core.files import user_path
from kimi_tui.core.usage import estimate_tokens
from kimi_tui.ui.dialogs.host import Dialogs


def system(chat: ChatController, text: str) -> None:
    if not text:
        chat.draft.offer(f"/system {chat.chat.settings.system}")
        chat.say("Write the system prompt after /system, then send. /system off removes it.")
    elif text.lower() == "off":
        chat.change("System prompt removed.", system="")
    elif named := _file_and_rest(text):
        name, rest = named
        prompt = "\n\n".join(filter(None, (read_system_file(name), rest)))
        size = figures.tokens(estimate_tokens(prompt))
        chat.change(f"System prompt set from {name}, about {size} tokens.", system=prompt)
    else:
        chat.change("System prompt set.", system=text)


def _file_and_rest(text: str) -> tuple[str, str] | None:
    """`@FILE` alone, or a real file with more instructions after it."""
    if text[0] not in "@＠":
        return None
    if len(words := split_paths(text[1:])) == 1:
        return words[0], ""
    first, *rest = text[1:].split(maxsplit=1) or [""]
    return (first, "".join(rest)) if user_path(first).is_file() else None


async def role(controller: ChatController, dialogs: Dialogs, name: str) -> None:
    from kimi_tui.config.roles import load_role

    workspace, current = controller.chat.workspace, controller.chat.settings
    folder = workspace.paths.roles
    roles = named_files(folder)
    if name.lower() == "off" and "off" not in roles:
        system(controller, "off")
        return
    if not (name or roles):
        raise KimiError(f"There is no role yet. /save-role NAME writes one in {folder}.")
    options = [(name, name, "") for name in roles]
    if not (name := name or await dialogs.pick("Role", options) or ""):
        return
    chosen = load_role(folder, name)
    settings = role_settings(chosen, workspace)
    if settings.get("provider", current.provider) != current.provider:
        settings.setdefault(
            "model", default_model(workspace, settings["provider"], remembered=True)
        )
    await controller.attaching.attach(chosen.attachments)  # first, so that it is all or nothing
    controller.change(f"The role is {chosen.path.stem}.", **settings)


async def save_role(chat: ChatController, dialogs: Dialogs, name: str) -> None:
    from kimi_tui.config import roles

    if not name:
        raise UsageError("Give it a name, as in /save-role reviewer.")
    path = roles.role_path(chat.chat.workspace.paths.roles, name)
    if path.exists() and not await dialogs.confirm("Replace this role?", str(path), "Replace"):
        return
    roles.save_role(path, chat.chat.settings)
    chat.say(f"Saved the system prompt, model, effort and search as {path}")
