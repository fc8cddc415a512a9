"""The one gate before a send, for the chat and for `ask`.

It freezes the settings that it checked and priced, and those are what the runs then use.
"""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from kimi_tui.attach.paths import check_prompt
from kimi_tui.chat.chat import Chat
from kimi_tui.chat.cost.forecast import Forecast, forecast
from kimi_tui.chat.cost.gate import capped, shared
from kimi_tui.chat.request import RequestSpec
from kimi_tui.core import formats
from kimi_tui.core.attachments import Prompt
from kimi_tui.core.errors import UsageError
from kimi_tui.core.formats import roughly
from kimi_tui.core.messages import Node
from kimi_tui.core.settings import Settings
from kimi_tui.core.text import redact


class Quote(Struct, frozen=True):
    """What a send would take: one forecast for each version, and the tokens of the new prompt.

    `objection` says why a budget has no room for it.
    """

    forecasts: tuple[Forecast, ...]
    prompt_tokens: int = 0
    objection: str = ""

    @property
    def specs(self) -> list[RequestSpec]:
        return [expected.spec for expected in self.forecasts]

    @property
    def cost(self) -> float | None:
        """Of the input alone. None if no version's model has a price."""
        costs = [expected.cost(self.prompt_tokens) for expected in self.forecasts]
        known = [cost for cost in costs if cost is not None]
        return sum(known) if known else None

    @property
    def usual_reply_cost(self) -> float | None:
        """Of all versions' output. None unless it is known for each that has a price."""
        costs = [each.usual_reply_cost() for each in self.forecasts if each.spec.model.prices]
        return sum(filter(None, costs)) if costs and None not in costs else None

    def is_costly(self, limit: float) -> bool:
        """Only input that the cache does not hold counts, so a warm chat is not asked about."""
        uncached = (expected.uncached_cost(self.prompt_tokens) for expected in self.forecasts)
        return sum(uncached) > limit

    def misses(self) -> list[str]:
        """Each cache miss, with its version's name if there are several."""
        several = len(self.forecasts) > 1
        return [
            f"{expected.spec.label}: {miss}" if several else miss
            for expected in self.forecasts
            if (miss := expected.miss())
        ]

    def summary(self) -> str:
        size = max(expected.size(self.prompt_tokens) for expected in self.forecasts)
        where = f" to {len(self.forecasts)} versions" if len(self.forecasts) > 1 else ""
        price = roughly(self.cost or 0)
        text = f"This sends {formats.tokens(size)} tokens{where} for {price}, before the reply."
        usual = self.usual_reply_cost
        return f"{text} That usually adds {formats.money(usual)}." if usual else text


def quote(
    chat: Chat, variants: Sequence[Settings], after: str | None, replacing: Node | None = None
) -> Quote:
    """With no variants, the chat's own settings are the one version."""
    specs = shared([chat.spec_for(settings) for settings in variants] or [chat.spec])
    return Quote(tuple(forecast(chat, spec, after, replacing) for spec in specs))


def check_ready(chat: Chat, spec: RequestSpec) -> None:
    """Raises for what would fail whatever the prompt is."""
    chat.check_writable()
    chat.providers.check(spec.provider)
    if not spec.model.name:
        raise UsageError(f"No model is chosen for {spec.provider.label}: use --model or /model.")
    if not chat.toolbox.loading:
        spec.check_choice(spec.tool_choice)
    if redact(spec.settings.system) != spec.settings.system:
        raise UsageError("The system prompt has your API key in it, so nothing was sent.")


async def clear(
    chat: Chat,
    prompt: Prompt,
    after: str | None,
    *,
    replacing: Node | None = None,
    variants: Sequence[Settings] = (),
) -> Quote:
    """Check and price a send that would follow the node `after`. Raises if it cannot go."""
    await chat.toolbox.settle()  # the tools are part of what the cache matches
    if not variants:
        await chat.learn_model()
    variants = [await _with_model(chat, settings) for settings in variants]
    accounts = chat.accounts
    models = [settings.model for settings in variants or [chat.settings]]
    await accounts.refresh(models)
    cleared = []
    for expected in quote(chat, variants, after, replacing).forecasts:
        spec = expected.spec
        check_ready(chat, spec)
        check_prompt(prompt, spec.model.window)
        capped(expected, draft=prompt.tokens)
        choice = spec.check_choice(spec.tool_choice)
        cleared.append(replace(expected, spec=replace(spec, tool_choice=choice)))
    priced = Quote(tuple(cleared), prompt.tokens)
    objections = (accounts.objection(priced.cost, model) for model in models)
    return replace(priced, objection=next(filter(None, objections), ""))


async def _with_model(chat: Chat, settings: Settings) -> Settings:
    """A variant that names only a server gets that server's one model."""
    provider = chat.providers.get(settings.provider)
    return replace(settings, model=await chat.providers.learn_model(provider, settings.model))
