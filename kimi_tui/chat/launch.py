"""Opening a chat with the right settings: flag, then session, then config, then default."""

from typing import Any

from msgspec.structs import replace

from kimi_tui.chat.chat import Chat
from kimi_tui.chat.workspace import Workspace
from kimi_tui.core.errors import SessionBusy
from kimi_tui.core.settings import Settings, one_of
from kimi_tui.store.records import CHAT
from kimi_tui.store.session import Session

BUSY = "it is open in another kimi-tui"


def default_model(workspace: Workspace, provider_name: str, *, remembered: bool) -> str:
    provider, model = workspace.provider(provider_name), workspace.config.model
    offered = model in provider.model_names
    # The config's model is meant for the config's provider, or for one that lists it.
    if not offered and (provider_name != workspace.config_provider or workspace.demo):
        model = ""
    if remembered:
        picked = workspace.picks.get(f"model.{provider_name}", workspace.config.model)
        model = model if picked == workspace.config.model else picked
    return model or provider.default_model


def _settings(
    workspace: Workspace, stored: Settings | None, flags: dict[str, Any], remembered: bool
) -> Settings:
    config = workspace.config
    provider = (stored and stored.provider) or workspace.default_provider
    if workspace.demo:
        provider = workspace.default_provider
    elif "provider" in flags:
        provider = one_of(flags["provider"], workspace.providers)
    if stored is None:
        effort = workspace.picks.get("effort", config.effort) if remembered else config.effort
        stored = Settings(
            effort=effort or "max",
            system=config.system,
            max_tokens=config.max_tokens,
            cache_ttl=config.cache_ttl,
            search=config.search,
        )
    model = stored.model
    offered = model in workspace.provider(provider).model_names
    if not model or (provider != stored.provider and not offered):
        model = default_model(workspace, provider, remembered=remembered)
    return replace(stored, **{"model": model} | flags | {"provider": provider})


def _chat(workspace: Workspace, session: Session, flags: dict[str, Any], remembered: bool) -> Chat:
    return Chat(workspace, session, _settings(workspace, session.settings, flags, remembered))


def new_chat(
    workspace: Workspace,
    flags: dict[str, Any],
    *,
    remembered: bool = False,
    save: bool = True,
    origin: str = CHAT,
) -> Chat:
    return _chat(workspace, workspace.library.new(save=save, origin=origin), flags, remembered)


def resume_chat(
    workspace: Workspace,
    session_id: str,
    flags: dict[str, Any],
    *,
    save: bool = True,
    view_if_busy: bool = False,
) -> Chat:
    library = workspace.library
    try:
        session = library.open(session_id) if save else library.peek(session_id)
    except SessionBusy:
        if not view_if_busy:
            raise
        session = library.peek(session_id)
        session.read_only = BUSY
    return _chat(workspace, session, flags, False)
