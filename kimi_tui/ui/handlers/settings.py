"""Changing the chat's settings. Each applies from the next send."""

import contextlib
from pathlib import Path
from typing import Any

from kimi_tui.attach.paths import split_paths
from kimi_tui.config.themes import load_theme, theme_files
from kimi_tui.core import schema as schemas
from kimi_tui.core.catalog import EFFORTS, Model, short_name
from kimi_tui.core.errors import KimiError
from kimi_tui.core.files import user_path
from kimi_tui.core.settings import one_of, parse_effort, parse_max_tokens, parse_ttl
from kimi_tui.ui.screen import ChatScreen, Later

_FROM_SERVER = "\0"


def apply(screen: ChatScreen, said: str = "", **settings: Any) -> None:
    """Change settings, and say if that leaves a choice which cannot apply."""
    chat = screen.chat
    before = chat.spec.limitations()
    chat.change(**settings)
    for name in settings:
        screen.kimi.flags.pop(name, None)  # a later pick outranks the flag in new chats
    notes = [
        note
        for name, note in chat.spec.limitations().items()
        if name in settings or before.get(name) != note
    ]
    screen.clear_notice()
    screen.changed()
    if notes or said:
        screen.flash(" ".join(notes) or said, "warning" if notes else "muted")


def switched(word: str, current: bool) -> bool:
    return one_of(word, ("on", "off")) == "on" if word else not current


def _set_effort(screen: ChatScreen, chosen: str) -> None:
    workspace = screen.chat.workspace
    workspace.picks.set("effort", chosen, workspace.config.effort)
    apply(screen, effort=chosen)


def next_effort(screen: ChatScreen) -> None:
    spec = screen.chat.spec
    efforts = spec.model.efforts
    if len(efforts) < 2:
        takes = f"{efforts[0]} effort only" if efforts else "no effort setting"
        raise KimiError(f"{spec.model.name} at {spec.provider.label} takes {takes}.")
    _set_effort(screen, efforts[(efforts.index(spec.effort) + 1) % len(efforts)])


def effort(screen: ChatScreen, word: str) -> Later:
    async def pick() -> None:
        from kimi_tui.ui.dialogs.picker import Picker

        details = ("quickest and cheapest", "for most work", "thinks the longest")
        options = list(zip(EFFORTS, EFFORTS, details, strict=True))
        if chosen := await Picker("Effort", options, screen.chat.settings.effort).ask(screen):
            _set_effort(screen, chosen)

    if not word:
        return pick()
    _set_effort(screen, parse_effort(word))
    return None


def _set_model(screen: ChatScreen, name: str) -> None:
    chat = screen.chat
    names = chat.spec.provider.model_names
    name = next((n for n in names if name.lower() in (n.lower(), short_name(n))), name)
    chat.workspace.picks.set(f"model.{chat.settings.provider}", name, chat.workspace.config.model)
    unknown = f"{name} is not a model that kimi-tui knows; it is sent as typed."
    apply(screen, unknown * (name not in names and bool(names)), model=name)


def next_model(screen: ChatScreen) -> None:
    names = screen.chat.spec.provider.model_names
    current = screen.chat.settings.model
    if not set(names) - {current}:
        raise KimiError(f"No other model is known. {screen.keymap.name('model')} asks the server.")
    _set_model(screen, names[(names.index(current) + 1) % len(names) if current in names else 0])


def _priced(known: Model) -> tuple[str, str, str]:
    prices = known.prices
    detail = f"${prices.input:g} in, ${prices.output:g} out per million" if prices else ""
    return known.name, known.name, detail


async def _pick_model(screen: ChatScreen) -> None:
    from kimi_tui.ui.dialogs.picker import Picker

    workspace, provider, current = (
        screen.chat.workspace,
        screen.chat.spec.provider,
        screen.chat.settings.model,
    )
    names = provider.model_names
    chosen = None
    if names:
        options = [_priced(workspace.model(provider, name)) for name in names]
        options.append((_FROM_SERVER, "More…", "ask the server for its list"))
        chosen = await Picker("Model", options, current).ask(screen)
    if chosen == _FROM_SERVER or not names:
        listed = await workspace.list_models(provider)
        options = [_priced(workspace.model(provider, name)) for name in listed]
        chosen = await Picker(f"Models at {provider.label}", options, current).ask(screen)
    if chosen:
        _set_model(screen, chosen)


def model(screen: ChatScreen, name: str) -> Later:
    if not name:
        return _pick_model(screen)
    _set_model(screen, name)
    return None


def system(screen: ChatScreen, text: str) -> None:
    if text:
        off = text.lower() == "off"
        apply(screen, f"System prompt {'removed' if off else 'set'}.", system="" if off else text)
    else:
        screen.drafting.put_text(f"/system {screen.chat.settings.system}")
        screen.flash("Write the system prompt after /system, then send. /system off removes it.")


def max_tokens(screen: ChatScreen, word: str) -> None:
    limit = screen.chat.settings.max_tokens
    if word:
        limit = None if word.lower() == "off" else parse_max_tokens(word)
    said = f"{limit:,} tokens, reasoning included" if limit else "the server's default"
    apply(screen, f"The output limit is {said}.", max_tokens=limit)


def cache_ttl(screen: ChatScreen, word: str) -> None:
    ttl = parse_ttl(word) if word else "1h" if screen.chat.settings.cache_ttl == "5m" else "5m"
    price = " Writing it costs more than for 5m." if ttl == "1h" else ""
    apply(screen, f"From its next first write, the cache lives for {ttl}.{price}", cache_ttl=ttl)


def json_object(screen: ChatScreen, word: str) -> None:
    on = switched(word, screen.chat.settings.response_format == schemas.JSON_OBJECT)
    said = (
        "Replies are a JSON object. Ask for JSON in the prompt too." if on else "Replies are text."
    )
    apply(screen, said, response_format=schemas.JSON_OBJECT if on else None)


def schema(screen: ChatScreen, path: str) -> None:
    if not path:
        raise KimiError("Give a JSON Schema file, as in /schema reply.json; or /schema off.")
    if path.lower() == "off":
        return apply(screen, "Replies are text.", response_format=None)
    wanted = schemas.schema_format(user_path(split_paths(path)[0]))
    return apply(screen, f"Replies must fit {path}.", response_format=wanted)


async def theme(screen: ChatScreen, name: str) -> None:
    from kimi_tui.ui.dialogs.picker import Picker

    app, workspace = screen.kimi, screen.chat.workspace

    def preview(name: str) -> None:
        with contextlib.suppress(KimiError):
            app.use_theme(name)

    def detail(path: Path) -> str:
        try:
            load_theme(path)
        except KimiError:
            return "✗ broken; choose it to see why"
        return "yours" if path.parent == workspace.paths.themes else ""

    if not name:
        before = app.theme_name
        options = [(n, n, detail(path)) for n, path in theme_files(workspace.paths.themes).items()]
        name = await Picker("Theme", options, before, preview=preview).ask(screen) or ""
        if not name:
            return preview(before)
    app.use_theme(name)
    return workspace.picks.set("theme", app.theme_name, workspace.config.theme)


async def provider(screen: ChatScreen, name: str) -> None:
    from kimi_tui.ui.dialogs.setup import set_up

    await set_up(screen, name)


async def login(screen: ChatScreen) -> None:
    from kimi_tui.ui.dialogs.setup import set_up

    await set_up(screen, new_key=True)
