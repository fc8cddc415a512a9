"""Standing instructions: the system prompt and roles."""

from kimi_tui.app.controller import ChatController
from kimi_tui.attach.paths import read_system_file, split_paths
from kimi_tui.chat.names import role_settings
from kimi_tui.config.roles import Role
from kimi_tui.core import formats
from kimi_tui.core.files import user_path
from kimi_tui.core.tokens import estimate_tokens
from kimi_tui.project.reader import NamedBy


def system(controller: ChatController, text: str) -> None:
    if not text:
        controller.draft.offer(f"/system {controller.chat.settings.system}")
        controller.say("Write the system prompt after /system, then send. /system off removes it.")
    elif text.lower() == "off":
        controller.change("System prompt removed.", system="")
    elif named := _file_and_rest(text):
        name, rest = named
        prompt = "\n\n".join(filter(None, (read_system_file(name), rest)))
        size = formats.tokens(estimate_tokens(prompt))
        controller.change(f"System prompt set from {name}, about {size} tokens.", system=prompt)
    else:
        controller.change("System prompt set.", system=text)


def _file_and_rest(text: str) -> tuple[str, str] | None:
    """`@FILE` alone, or a real file with more instructions after it."""
    if text[0] not in "@＠":
        return None
    if len(words := split_paths(text[1:])) == 1:
        return words[0], ""
    first, *rest = text[1:].split(maxsplit=1) or [""]
    return (first, "".join(rest)) if user_path(first).is_file() else None


async def take_role(controller: ChatController, role: Role) -> None:
    providers, current = controller.chat.providers, controller.chat.settings
    settings = role_settings(role, providers)
    if settings.get("provider", current.provider) != current.provider:
        settings.setdefault("model", providers.default_model(settings["provider"], remembered=True))
    await controller.attaching.attach(role.attachments, NamedBy.ROLE)  # first: it may fail
    controller.change(f"The role is {role.path.stem}.", **settings)
