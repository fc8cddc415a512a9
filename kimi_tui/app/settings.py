"""Changing a chat's settings, as typed. Each applies from the next send."""

from kimi_tui.app.controller import ChatController
from kimi_tui.attach.paths import split_paths
from kimi_tui.core.errors import KimiError
from kimi_tui.core.files import user_path
from kimi_tui.core.settings import one_of, parse_max_tokens, parse_ttl
from kimi_tui.schemas import validation as schemas


def switched(word: str, current: bool) -> bool:
    return one_of(word, ("on", "off")) == "on" if word else not current


def set_effort(controller: ChatController, chosen: str) -> None:
    controller.chat.providers.remember_effort(chosen)
    controller.change(effort=chosen)


def next_effort(controller: ChatController) -> None:
    spec = controller.chat.spec
    efforts = spec.model.efforts
    if len(efforts) < 2:
        takes = f"{efforts[0]} effort only" if efforts else "no effort setting"
        raise KimiError(f"{spec.model.name} at {spec.provider.label} takes {takes}.")
    set_effort(controller, efforts[(efforts.index(spec.effort) + 1) % len(efforts)])


def set_model(controller: ChatController, word: str) -> None:
    provider = controller.chat.spec.provider
    name = provider.find_model(word)
    controller.chat.providers.remember_model(provider.name, name or word)
    is_unknown = provider.models and not name
    said = f"{word} is not a model that kimi-tui knows; it is sent as typed." if is_unknown else ""
    controller.change(said, model=word)


def next_model(controller: ChatController) -> None:
    names, current = controller.chat.spec.provider.model_names, controller.chat.settings.model
    if not set(names) - {current}:
        raise KimiError("No other model is known. /model asks the server.")
    set_model(controller, names[(names.index(current) + 1) % len(names) if current in names else 0])


def max_tokens(controller: ChatController, word: str) -> None:
    limit = controller.chat.settings.max_tokens
    if word:
        limit = None if word.lower() == "off" else parse_max_tokens(word)
    said = f"{limit:,} tokens, reasoning included" if limit else "the server's default"
    controller.change(f"The output limit is {said}.", max_tokens=limit)


def cache_ttl(controller: ChatController, word: str) -> None:
    ttl = parse_ttl(word) if word else "1h" if controller.chat.settings.cache_ttl == "5m" else "5m"
    price = " Writing it costs more than for 5m." if ttl == "1h" else ""
    controller.change(
        f"From its next first write, the cache lives for {ttl}.{price}", cache_ttl=ttl
    )


def json_object(controller: ChatController, word: str) -> None:
    if switched(word, controller.chat.settings.response_format == schemas.JSON_OBJECT):
        said = "Replies are a JSON object. Ask for JSON in the prompt too."
        controller.change(said, response_format=schemas.JSON_OBJECT)
    else:
        controller.change("Replies are text.", response_format=None)


def schema(controller: ChatController, path: str) -> None:
    if not path:
        raise KimiError("Give a JSON Schema file, as in /schema reply.json; or /schema off.")
    if path.lower() == "off":
        controller.change("Replies are text.", response_format=None)
    else:
        wanted = schemas.schema_format(user_path(split_paths(path)[0]))
        controller.change(f"Replies must fit {path}.", response_format=wanted)


def search(controller: ChatController, word: str) -> None:
    on = switched(word, controller.chat.settings.search)
    controller.change(f"Web search is {'on' if on else 'off'}.", search=on)


def toggle_tool(controller: ChatController, name: str) -> None:
    off = set(controller.chat.settings.tools_off) ^ {name}
    controller.change(f"{name} is {'off' if name in off else 'on'}.", tools_off=tuple(sorted(off)))


def use_provider(controller: ChatController, provider: str, model: str, said: str) -> None:
    chat, providers = controller.chat, controller.chat.providers
    offered = chat.settings.model in providers.get(provider).model_names
    if model:
        providers.remember_model(provider, model)
    elif provider == chat.settings.provider or offered:
        model = chat.settings.model
    if said and chat.failed_from:
        said += " /retry sends your message again."
    if provider != providers.default:
        default = providers.get(providers.default).label
        said += (
            f" This chat now uses {providers.get(provider).label}. New chats still use {default}."
        )
    controller.forget_error()
    model = model or providers.default_model(provider, remembered=True)
    controller.change(said, provider=provider, model=model)
