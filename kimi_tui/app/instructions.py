"""Standing instructions from files: a role, or a system prompt alone."""

from typing import Any

from kimi_tui.attach.content import MAX_TEXT_BYTES, file_text
from kimi_tui.chat.workspace import Workspace
from kimi_tui.config.roles import Role
from kimi_tui.core.catalog import short_name
from kimi_tui.core.errors import UsageError
from kimi_tui.core.files import user_path
from kimi_tui.core.settings import one_of, parse_effort
from kimi_tui.core.text import read_file


def read_system_file(name: str) -> str:
    return file_text(read_file(user_path(name), MAX_TEXT_BYTES), name).strip()


def role_settings(role: Role, workspace: Workspace) -> dict[str, Any]:
    """Checked, and with names as the provider knows them. The demo has only its own provider."""
    settings = dict(role.settings)
    models = [model for provider in workspace.providers.values() for model in provider.models]
    own_efforts = {e for table in workspace.config.models.values() for e in table.efforts or ()}
    try:
        if "effort" in settings and settings["effort"] not in own_efforts:
            settings["effort"] = parse_effort(settings["effort"])
        if workspace.demo or settings.get("provider") == "demo":
            settings.pop("provider", None)
        elif "provider" in settings:
            settings["provider"] = one_of(settings["provider"], workspace.providers)
    except UsageError as error:
        raise UsageError(f"{role.path}: {error}") from None
    if name := settings.get("model"):
        settings["model"] = next((m.name for m in models if short_name(m.name) == name), name)
    return settings
