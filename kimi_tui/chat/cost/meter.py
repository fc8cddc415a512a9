"""Sending, timing and pricing a request to a model. Every such request passes through here."""

import time
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from kimi_tui.api.assembler import Assembler
from kimi_tui.api.attempts import OnRetry
from kimi_tui.billing.ledger import LedgerEntry
from kimi_tui.chat.chat import Chat
from kimi_tui.chat.cost.forecast import Forecast
from kimi_tui.chat.cost.gate import Allowance
from kimi_tui.core.catalog import plain_name
from kimi_tui.core.errors import Retry
from kimi_tui.core.formats import day_of
from kimi_tui.core.messages import Reply
from kimi_tui.core.tokens import token_weight
from kimi_tui.core.usage import Kind, Prices, Usage

if TYPE_CHECKING:
    from kimi_tui.api.client import Client

_LEDGER_SECONDS = 0.5


class Meter:
    """Fills in `reply`, and keeps the request's entry in the ledger up with it.

    `id` is the entry's. A node that stores the reply must have the same.
    """

    def __init__(
        self, chat: Chat, kind: Kind, expected: Forecast, allowance: Allowance, entry_id: str = ""
    ) -> None:
        spec = self._spec = expected.spec
        self.reply = Reply("interrupted", expected.prefix, expected.ttl(), expected.usage())
        # Both clocks, since the monotonic one may stand still while the machine sleeps.
        self.began, self.sent_at = time.monotonic(), time.time()
        self._chat = chat
        self._accounts = chat.accounts
        self._allowance = allowance
        self._statistics = self._accounts.statistics(spec.model.name)
        self._expected = self.reply.usage
        self._reasoning = self._content = 0.0
        self._entry = replace(
            chat.entry(kind, spec, allowance.turn, entry_id),
            counted_input=expected.counted,
            guessed_input=expected.guessed,
        )
        self.id = self._entry.id
        self._recorded_at = 0.0
        self._price(self._estimated())

    async def send(
        self,
        client: "Client",
        body: dict[str, Any],
        answer: Assembler,
        on_retry: OnRetry = lambda _: None,
    ) -> None:
        """However this ends, the bill is final. Raises OverBudget before anything is sent."""
        limit = body.get(self._spec.provider.limit_field)
        self._entry = replace(self._entry, hold=self._hold(limit))

        async def mark_sent() -> None:
            await self._accounts.admit(self._in_flight(), over_budget=True)
            self.began, self.sent_at = time.monotonic(), time.time()

        def mark_waiting(retry: Retry) -> None:
            self._accounts.record(replace(self._in_flight(), billed=False))
            on_retry(retry)

        try:
            await self._allowance.admit(self._accounts, replace(self._in_flight(), billed=False))
            # The user may have left the question open for long.
            now = time.time()
            self._entry = replace(self._entry, time=now, day=day_of(now))
            from kimi_tui.api.completions import Cleared, complete

            await complete(client, Cleared(body, mark_sent), answer, mark_waiting)
        finally:
            if answer.billed:
                self._settle(answer)
            else:
                self._accounts.record(replace(self._entry, billed=False))

    def _hold(self, limit: int | None) -> float:
        """The input alone may be tiny, so room for a long reply is held too."""
        length = self._statistics.long_length(self._spec.effort)
        usage = replace(self._expected, completion=min(length, limit or length))
        prices = self._spec.model.prices
        return prices.cost(usage, self.reply.ttl) if prices else 0

    def _in_flight(self) -> LedgerEntry:
        return replace(self._entry.costing(self.reply.own_bill), owner=self._accounts.owner)

    def count(self, content: str, reasoning: str) -> None:
        reply, elapsed = self.reply, time.monotonic() - self.began
        if reply.first_token_seconds is None:
            reply.first_token_seconds = elapsed
        if reasoning:
            reply.thinking_seconds = elapsed
        self._reasoning += token_weight(reasoning)
        self._content += token_weight(content)
        self._price(self._estimated())
        if time.monotonic() - self._recorded_at > _LEDGER_SECONDS:
            self.record()

    def record(self) -> None:
        """Enter the bill so far, which is what counts if the program ends here."""
        self._recorded_at = time.monotonic()
        self._accounts.record(self._in_flight())

    def identify(self, answer: Assembler) -> None:
        self.reply.id, self.reply.model = answer.id, answer.model

    def _settle(self, answer: Assembler) -> None:
        reply = self.reply
        if answer.has_output:
            calls = answer.message().tool_calls
            self._content += sum(token_weight(call.function.arguments) for call in calls)
            if reply.first_token_seconds is None:
                reply.first_token_seconds = time.monotonic() - self.began
        self.identify(answer)
        self._price(self._final_usage(answer))
        if answer.cost is not None:
            reply.cost = answer.cost
        guessed = round(self._content + self._reasoning)
        self._chat.charge(replace(self._entry.costing(reply.own_bill), guessed_output=guessed))

    def _estimated(self) -> Usage:
        scale = self._statistics.output_scale
        completion = round(scale * (self._content + self._reasoning))
        reasoning = round(scale * self._reasoning)
        return replace(self._expected, completion=completion, reasoning=reasoning, estimated=True)

    def _final_usage(self, answer: Assembler) -> Usage:
        """The server's counts, with an estimate for any that it left out."""
        guess, usage = self._estimated(), answer.usage
        if usage is None:
            return guess
        if not usage.prompt:
            usage = replace(guess, completion=usage.completion, reasoning=usage.reasoning)
        elif not answer.usage_is_final and not (usage.cached or usage.written) and guess.cached:
            # The counts in the finishing chunk may lack the cache's share.
            usage = replace(usage, cached=min(guess.cached, usage.prompt), estimated=True)
        if not answer.finish_reason or (answer.has_output and not usage.completion):
            completion = max(usage.completion, guess.completion)
            usage = replace(usage, completion=completion, estimated=True)
        return usage

    def _price(self, usage: Usage) -> None:
        reply = self.reply
        reply.usage, reply.seconds = usage, time.monotonic() - self.began
        if prices := self._prices():
            reply.cost = prices.cost(usage, reply.ttl)
            reply.saved = prices.saved(usage, reply.ttl)

    def _prices(self) -> Prices | None:
        """Those of the model that answered, if they are known."""
        if other := self.reply.other_model:
            for name in (other, plain_name(other)):
                if prices := self._chat.providers.model(self._spec.provider, name).prices:
                    return prices
        return self._spec.model.prices
