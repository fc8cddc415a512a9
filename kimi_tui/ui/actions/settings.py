"""Changing the chat's settings. Each applies from the next send."""

from kimi_tui.app.controller import ChatController
from kimi_tui.attach.paths import split_paths
from kimi_tui.core import schema as schemas
from kimi_tui.core.catalog import EFFORTS, Model, short_name
from kimi_tui.core.errors import KimiError
from kimi_tui.core.figures import price
from kimi_tui.core.files import user_path
from kimi_tui.core.settings import one_of, parse_effort, parse_max_tokens, parse_ttl
from kimi_tui.ui.action import Later
from kimi_tui.ui.dialogs.host import Dialogs

_FROM_SERVER = "\0"
_EFFORT_DETAILS = {"low": "quickest and cheapest", "high": "for most work", "max": "thinks longest"}


def switched(word: str, current: bool) -> bool:
    return one_of(word, ("on", "off")) == "on" if word else not current


def _set_effort(chat: ChatController, chosen: str) -> None:
    workspace = chat.chat.workspace
    workspace.picks.set("effort", chosen, workspace.config.effort)
    chat.change(effort=chosen)


def next_effort(chat: ChatController) -> None:
    spec = chat.chat.spec
    efforts = spec.model.efforts
    if len(efforts) < 2:
        takes = f"{efforts[0]} effort only" if efforts else "no effort setting"
        raise KimiError(f"{spec.model.name} at {spec.provider.label} takes {takes}.")
    _set_effort(chat, efforts[(efforts.index(spec.effort) + 1) % len(efforts)])


def effort(chat: ChatController, dialogs: Dialogs, word: str) -> Later:
    efforts = chat.chat.spec.model.efforts

    async def pick() -> None:
        offered = EFFORTS if set(efforts) <= set(EFFORTS) else efforts
        options = [(name, name, _EFFORT_DETAILS.get(name, "")) for name in offered]
        if chosen := await dialogs.pick("Effort", options, chat.chat.spec.effort or None):
            _set_effort(chat, chosen)

    if not word:
        return pick()
    _set_effort(chat, parse_effort(word, dict.fromkeys((*EFFORTS, *efforts))))
    return None


def _set_model(controller: ChatController, name: str) -> None:
    chat = controller.chat
    names = chat.spec.provider.model_names
    name = next((n for n in names if name.lower() in (n.lower(), short_name(n))), name)
    chat.workspace.picks.set(f"model.{chat.settings.provider}", name, chat.workspace.config.model)
    is_unknown = names and name not in names
    said = f"{name} is not a model that kimi-tui knows; it is sent as typed." if is_unknown else ""
    controller.change(said, model=name)


def next_model(chat: ChatController) -> None:
    names, current = chat.chat.spec.provider.model_names, chat.chat.settings.model
    if not set(names) - {current}:
        raise KimiError("No other model is known. /model asks the server.")
    _set_model(chat, names[(names.index(current) + 1) % len(names) if current in names else 0])


def price_list(known: Model) -> str:
    prices = known.prices
    return f"{price(prices.input)} in, {price(prices.output)} out per million" if prices else ""


async def _pick_model(controller: ChatController, dialogs: Dialogs) -> None:
    chat = controller.chat
    workspace, provider, current = chat.workspace, chat.spec.provider, chat.settings.model

    def options(names: list[str]) -> list[tuple[str, str, str]]:
        return [(name, name, price_list(workspace.model(provider, name))) for name in names]

    chosen: str | None = _FROM_SERVER
    if provider.model_names:
        more = (_FROM_SERVER, "More…", "ask the server for its list")
        chosen = await dialogs.pick("Model", [*options(provider.model_names), more], current)
    if chosen == _FROM_SERVER:
        listed = options(await workspace.list_models(provider))
        chosen = await dialogs.pick(f"Models at {provider.label}", listed, current)
    if chosen:
        _set_model(controller, chosen)


def model(chat: ChatController, dialogs: Dialogs, name: str) -> Later:
    if not name:
        return _pick_model(chat, dialogs)
    _set_model(chat, name)
    return None


def max_tokens(chat: ChatController, word: str) -> None:
    limit = chat.chat.settings.max_tokens
    if word:
        limit = None if word.lower() == "off" else parse_max_tokens(word)
    said = f"{limit:,} tokens, reasoning included" if limit else "the server's default"
    chat.change(f"The output limit is {said}.", max_tokens=limit)


def cache_ttl(chat: ChatController, word: str) -> None:
    ttl = parse_ttl(word) if word else "1h" if chat.chat.settings.cache_ttl == "5m" else "5m"
    price = " Writing it costs more than for 5m." if ttl == "1h" else ""
    chat.change(f"From its next first write, the cache lives for {ttl}.{price}", cache_ttl=ttl)


def json_object(chat: ChatController, word: str) -> None:
    if switched(word, chat.chat.settings.response_format == schemas.JSON_OBJECT):
        said = "Replies are a JSON object. Ask for JSON in the prompt too."
        chat.change(said, response_format=schemas.JSON_OBJECT)
    else:
        chat.change("Replies are text.", response_format=None)


def schema(chat: ChatController, path: str) -> None:
    if not path:
        raise KimiError("Give a JSON Schema file, as in /schema reply.json; or /schema off.")
    if path.lower() == "off":
        chat.change("Replies are text.", response_format=None)
    else:
        wanted = schemas.schema_format(user_path(split_paths(path)[0]))
        chat.change(f"Replies must fit {path}.", response_format=wanted)
