"""Resolving the names that users type for a provider, a model and an effort."""

import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from kimi_tui.chat.providers import Providers
from kimi_tui.config.roles import Role
from kimi_tui.core.catalog import EFFORT_ALIASES, EFFORTS, Provider, short_name
from kimi_tui.core.errors import UsageError, nearest
from kimi_tui.core.language import joined, phrase
from kimi_tui.core.settings import Settings, one_of, parse_effort

FEWEST, MOST = 2, 4

_CHINESE_PROVIDERS = {
    "月之暗面": "moonshot",
    "月之暗面国际": "moonshot",
    "月之暗面海外": "moonshot",
    "月之暗面国内": "moonshot-cn",
    "月之暗面中国": "moonshot-cn",
}
_CHINESE_EFFORTS = {"低": "low", "中": "medium", "高": "high", "最高": "max", "最大": "max"}


def provider_name(word: str) -> str:
    """The provider that a Chinese name such as 月之暗面 means. Other words are unchanged."""
    return _CHINESE_PROVIDERS.get(re.sub(r"[\s()（）版站]", "", word), word)


def effort_name(word: str) -> str:
    """The effort that a Chinese word means. Other words are unchanged."""
    return _CHINESE_EFFORTS.get(word.strip(), word)


class Variant(Struct, frozen=True):
    """The provider, model and effort that one version of a reply is asked with.

    `found_elsewhere` says that only a model was named, and another provider has it.
    """

    provider: str
    model: str
    effort: str
    found_elsewhere: bool = False

    @classmethod
    def of(cls, settings: Settings) -> "Variant":
        return cls(settings.provider, settings.model, settings.effort)

    def over(self, settings: Settings) -> Settings:
        return replace(settings, provider=self.provider, model=self.model, effort=self.effort)


def parse_variants(text: str, available: Providers, current: Settings) -> tuple[Variant, ...]:
    parts = [part for part in re.split("[,，、;；]", text) if part.strip()]
    if not FEWEST <= len(parts) <= MOST:
        raise UsageError(
            phrase(
                "Give two to four models or efforts with commas between them, as in "
                "/compare low, max."
            )
        )
    return tuple(parse_variant(part, available, current) for part in parts)


def parse_variant(text: str, available: Providers, current: Settings) -> Variant:
    """Parse a provider, a model and an effort, in any order. Omitted parts stay as they are."""
    providers = {provider.name: provider for provider in _all_providers(available, current)}
    efforts = available.efforts
    given: dict[str, str] = {}
    for word in _words(text, providers):
        lower = effort_name(provider_name(word)).lower()
        if lower in efforts or lower in EFFORT_ALIASES:
            part, value = "effort", lower
        else:
            part, value = ("provider", lower) if lower in providers else ("model", word)
        if given.setdefault(part, value) != value:
            raise UsageError(_named_twice(part, text.strip()))
    provider, model = _place(given, providers, available, current)
    found_elsewhere = "provider" not in given and provider != current.provider
    return Variant(provider, model, given.get("effort", current.effort), found_elsewhere)


def _named_twice(part: str, text: str) -> str:
    if part == "effort":
        fault = phrase('"{text}" names more than one effort.', text=text)
    elif part == "provider":
        fault = phrase('"{text}" names more than one provider.', text=text)
    else:
        fault = phrase('"{text}" names more than one model.', text=text)
    return joined(" ", [fault, phrase("To compare several, put commas between them.")])


def _all_providers(available: Providers, current: Settings) -> list[Provider]:
    """All providers, with the chat's own first."""
    names = [current.provider, *([] if available.demo else available.configured)]
    return [available.get(name) for name in dict.fromkeys(names)]


def usable_providers(available: Providers, current: Settings) -> list[Provider]:
    """The chat's own provider, and the others that have an address and any key they need."""
    own, *others = _all_providers(available, current)
    return [own, *filter(available.is_ready, others)]


def _words(text: str, providers: dict[str, Provider]) -> list[str]:
    """Split text into words. `provider/model` is two words, unless it is a model's own name."""
    known = {name for provider in providers.values() for name in provider.model_names}
    words: list[str] = []
    for word in text.replace("·", " ").split():
        lead, *rest = re.split("[/:]", word, maxsplit=1)
        splits = provider_name(lead).lower() in providers and any(rest) and word not in known
        words += [lead, *rest] if splits else [word]
    return words


def _place(
    given: dict[str, str], providers: dict[str, Provider], available: Providers, current: Settings
) -> tuple[str, str]:
    """Resolve the provider and model. A model alone is looked up at each usable provider."""
    named, word = given.get("provider"), given.get("model")
    if word is None:
        provider = providers[named] if named else providers[next(iter(providers))]
        stays = not named or named == current.provider or current.model in provider.model_names
        model = current.model if stays else available.default_model(provider.name, remembered=True)
        return provider.name, model
    candidates = [providers[named]] if named else usable_providers(available, current)
    for provider in candidates:
        is_current = not named and word.lower() == current.model.lower()
        if name := provider.find_model(word) or (current.model if is_current else ""):
            return provider.name, name
    if named:
        return named, word  # a provider may have models that it does not list
    known = [short_name(name) for provider in candidates for name in provider.model_names]
    raise UsageError(
        phrase(
            '"{word}" is not an effort, a provider or a known model. {suggestion} For '
            "an unlisted model, name its provider too: {provider} {word}.",
            word=word,
            suggestion=nearest(word, [*EFFORTS, *known]),
            provider=current.provider,
        )
    )


def checked_names(typed: dict[str, Any], available: Providers) -> dict[str, Any]:
    """Settings from options or a role, with the provider and the effort in their proper spelling.

    The chat resolves the model's name, since that depends on its provider.
    """
    settings = dict(typed)
    if "effort" in settings:
        settings["effort"] = parse_effort(effort_name(settings["effort"]), available.efforts)
    if available.demo or settings.get("provider") == "demo":  # the demo has only its own provider
        settings.pop("provider", None)
    elif "provider" in settings:
        settings["provider"] = one_of(provider_name(settings["provider"]), available.configured)
    return settings


def role_settings(role: Role, available: Providers) -> dict[str, Any]:
    try:
        return checked_names(role.settings, available)
    except UsageError as error:
        raise UsageError(phrase("{path}: {reason}", path=role.path, reason=error)) from None
