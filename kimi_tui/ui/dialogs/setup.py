"""Setting up a provider: a key, a local server, or the demo."""

from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kimi_tui.chat.launch import default_model, new_chat
from kimi_tui.chat.workspace import Workspace
from kimi_tui.config.credentials import clean_key
from kimi_tui.core.catalog import Provider
from kimi_tui.core.errors import KimiError
from kimi_tui.core.settings import one_of, parse_base_url
from kimi_tui.ui.dialogs.entry import TextEntry
from kimi_tui.ui.dialogs.picker import Picker

if TYPE_CHECKING:
    from kimi_tui.ui.screen import ChatScreen

_DEMO = "demo"


def _state(workspace: Workspace, provider: Provider) -> str:
    if source := workspace.key_source(provider):
        return f"key from {source.name}"
    if provider.needs_key:
        return "paste an API key"
    return provider.base_url or "any OpenAI-compatible address"


async def set_up(screen: "ChatScreen", name: str = "", *, new_key: bool = False) -> None:
    current = screen.chat.workspace
    workspace = Workspace(current.config_file) if current.demo else current
    options = [
        (n, p.label, _state(workspace, workspace.provider(n)))
        for n, p in workspace.providers.items()
    ]
    options.append((_DEMO, "Try the demo", "scripted replies; no key, no network"))
    picked = name and one_of(name, [option[0] for option in options])
    while True:
        intro = "Where should your messages go? /provider changes this later."
        picker = Picker("Set up kimi-tui", options, screen.chat.settings.provider, intro=intro)
        chosen = picked or await picker.ask(screen)
        if chosen is None:
            return None
        if chosen == _DEMO:
            if not current.demo:
                await _switch(screen, Workspace(current.config_file, demo=True))
            return None
        provider = workspace.provider(chosen)
        model = ""
        if chosen == "local" and chosen not in workspace.config.providers:
            ready = bool(model := await _local_server(screen, workspace, provider))
        elif new_key or (provider.needs_key and not workspace.key_source(provider)):
            ready = await _key(screen, workspace, provider)
        else:
            workspace.save_login(chosen)
            ready = True
        if ready:
            return await _use(screen, workspace, chosen, model)
        if picked:
            return None


async def _key(screen: "ChatScreen", workspace: Workspace, provider: Provider) -> bool:
    lines = [f"Get a key at {provider.key_page}"] if provider.key_page else []
    lines.append(f"Paste it below. It is saved, for you alone, in {workspace.paths.credentials}")
    source = workspace.key_source(provider)
    overridden = (
        f"{source.name} is set and overrides the saved key."
        if source and source.overrides_saved
        else ""
    )
    if overridden:
        lines.append(f"! {overridden} Remove it to use this one.")
    read = partial(clean_key, source="the clipboard")
    entry = TextEntry(f"{provider.label} API key", "\n\n".join(lines), secret=True, read=read)
    if key := await entry.ask(screen):
        workspace.save_login(provider.name, key=key)
        retry = " /retry sends your message again." if screen.chat.failed_from else ""
        screen.flash(
            f"Key saved. {overridden}".strip() + retry, "warning" if overridden else "muted"
        )
    return bool(key)


async def _local_server(screen: "ChatScreen", workspace: Workspace, provider: Provider) -> str:
    url: str | None = provider.base_url
    intro = "The server's address, such as http://localhost:8080 or http://localhost:11434."
    while url := await TextEntry("Local server", intro, url or "", read=parse_base_url).ask(screen):
        try:
            names = await workspace.list_models(replace(provider, base_url=url))
        except KimiError as error:
            intro = f"✗ {error}\n\nStart the server or correct the address, then press enter."
            continue
        if names:
            model = await Picker("Model", [(name, name, "") for name in names]).ask(screen)
        else:
            model = await TextEntry("Model", "The server lists no models. Type its name:").ask(
                screen
            )
        if model:
            workspace.save_login(
                provider.name, url=url, models=tuple(dict.fromkeys([model, *names]))
            )
            return model
    return ""


async def _switch(screen: "ChatScreen", workspace: Workspace) -> None:
    """The demo has its own sessions, so going to it or from it starts a new chat."""
    await screen.turns.stop_and_wait()
    before = screen.chat.workspace
    screen.kimi.flags = {}
    screen.open_chat(new_chat(workspace, {}, remembered=True))
    await before.close()


async def _use(screen: "ChatScreen", workspace: Workspace, name: str, model: str) -> None:
    if workspace is not screen.chat.workspace:
        await _switch(screen, workspace)
    chat = screen.chat
    offered = chat.settings.model in workspace.provider(name).model_names
    if model:
        workspace.picks.set(f"model.{name}", model, workspace.config.model)
    elif name == chat.settings.provider or offered:
        model = chat.settings.model
    chat.change(provider=name, model=model or default_model(workspace, name, remembered=True))
    screen.kimi.flags.pop("provider", None)
    screen.kimi.flags.pop("model", None)
    screen.turns.error = None
    screen.changed()
    for note in chat.spec.limitations().values():
        screen.flash(note, "warning")
