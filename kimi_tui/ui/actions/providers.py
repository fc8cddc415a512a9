"""Setting up a provider: a key, a local server, or the demo."""

from functools import partial

from msgspec.structs import replace

from kimi_tui.app.open_chats import OpenChats
from kimi_tui.app.settings import use_provider
from kimi_tui.chat.workspace import Workspace
from kimi_tui.core.catalog import Provider
from kimi_tui.core.errors import KimiError
from kimi_tui.core.settings import one_of, parse_base_url
from kimi_tui.ui.dialogs.host import Dialogs

_DEMO = "demo"
_INTRO = "Where should your messages go? /provider changes this later."


def _state(workspace: Workspace, provider: Provider) -> str:
    if source := workspace.providers.key_source(provider):
        return f"key from {source.name}"
    if provider.needs_key:
        return "paste an API key"
    return provider.base_url or "any OpenAI-compatible address"


async def set_up(
    chats: OpenChats, dialogs: Dialogs, name: str = "", *, new_key: bool = False
) -> None:
    """The demo has its own sessions, so going to it or from it starts a new chat."""
    chat, in_demo = chats.shown, chats.workspace.demo
    workspace = chats.other_workspace() if in_demo else chats.workspace
    options = [
        (n, p.label, _state(workspace, workspace.providers.get(n)))
        for n, p in workspace.providers.configured.items()
    ]
    options.append((_DEMO, "Try the demo", "scripted replies; no key, no network"))
    named, current = name and one_of(name, [o[0] for o in options]), chat.chat.settings.provider
    intro = (
        f"✗ {chat.jobs.error}\n\nWhose key will you enter?"
        if new_key and chat.jobs.error
        else _INTRO
    )
    while chosen := named or await dialogs.pick("Set up kimi-tui", options, current, intro=intro):
        if chosen == _DEMO:
            if not in_demo:
                chats.new(chats.other_workspace())
            return
        provider, model, said = workspace.providers.get(chosen), "", ""
        if chosen == "local" and chosen not in workspace.config.providers:
            ready = bool(model := await _local_server(dialogs, workspace, provider))
        elif new_key or (provider.needs_key and not workspace.providers.key_source(provider)):
            ready = bool(said := await _key(dialogs, workspace, provider))
        else:
            if not workspace.providers.is_ready(
                workspace.providers.get(workspace.providers.default)
            ):
                workspace.providers.save_login(chosen)
            ready = True
        if ready:
            use_provider(chats.new(workspace) if in_demo else chat, chosen, model, said)
        if ready or named:
            return


async def _key(dialogs: Dialogs, workspace: Workspace, provider: Provider) -> str:
    """What to say about the key, or nothing if none was given."""
    lines = [f"Get a key at {provider.key_page}"] if provider.key_page else []
    lines.append(f"Paste it below. It is saved, for you alone, in {workspace.paths.credentials}")
    source, overridden = workspace.providers.key_source(provider), ""
    if source and source.overrides_saved:
        overridden = f" {source.name} is set and overrides the saved key."
        lines.append(f"!{overridden} Remove it to use this one.")
    read = partial(workspace.providers.read_key, provider)
    title = f"{provider.label} API key"
    if not (key := await dialogs.enter(title, "\n\n".join(lines), secret=True, read=read)):
        return ""
    workspace.providers.save_login(provider.name, key=key)
    return f"Key saved.{overridden}"


async def _local_server(dialogs: Dialogs, workspace: Workspace, provider: Provider) -> str:
    """The model chosen there, or nothing."""
    url: str | None = provider.base_url
    intro = "The server's address, such as http://localhost:8080 or http://localhost:11434."
    while url := await dialogs.enter("Local server", intro, url or "", read=parse_base_url):
        try:
            names = await workspace.providers.list_models(replace(provider, base_url=url))
        except KimiError as error:
            intro = f"✗ {error}\n\nStart the server or correct the address, then press enter."
            continue
        if model := await _model_among(dialogs, names):
            models = tuple(dict.fromkeys([model, *names]))
            workspace.providers.save_login(provider.name, url=url, models=models)
            return model
    return ""


async def _model_among(dialogs: Dialogs, names: list[str]) -> str | None:
    if len(names) == 1:
        return names[0]
    if names:
        return await dialogs.pick("Model", [(name, name, "") for name in names])
    return await dialogs.enter("Model", "The server lists no models. Type its name:")
