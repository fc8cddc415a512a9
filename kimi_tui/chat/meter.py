"""Timing and pricing a request to a model. Replies and summaries both pass through here."""

import time

from msgspec.structs import replace

from kimi_tui.api.assembler import Assembler
from kimi_tui.chat.chat import Chat
from kimi_tui.chat.request import RequestSpec
from kimi_tui.core.catalog import plain_name
from kimi_tui.core.messages import Reply
from kimi_tui.core.usage import Kind, Prices, Usage, token_weight


class Meter:
    """Fills in `reply`, which starts with the request's prefix, TTL and expected usage."""

    def __init__(self, chat: Chat, kind: Kind, spec: RequestSpec, reply: Reply) -> None:
        self.reply = reply
        self.began = time.monotonic()
        self._chat = chat
        self._kind = kind
        self._spec = spec
        self._expected = reply.usage
        self._reasoning = self._content = 0.0

    def count(self, content: str, reasoning: str) -> None:
        reply, elapsed = self.reply, time.monotonic() - self.began
        if reply.first_token_seconds is None:
            reply.first_token_seconds = elapsed
        if reasoning:
            reply.thinking_seconds = elapsed
        self._reasoning += token_weight(reasoning)
        self._content += token_weight(content)

    def estimate(self, answer: Assembler) -> None:
        """The bill so far, which is what counts if the program ends here."""
        self._price(answer, self._estimated())

    def settle(self, answer: Assembler) -> None:
        """The final bill. Call it once for each request that was billed or may have been."""
        reply = self.reply
        self._price(answer, self._final_usage(answer))
        if answer.cost is not None:
            reply.cost = answer.cost
        model = reply.other_model or self._spec.model.name
        self._chat.charge(self._kind, self._spec.provider, model, reply.bill)

    def _estimated(self) -> Usage:
        completion, reasoning = round(self._content + self._reasoning), round(self._reasoning)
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

    def _price(self, answer: Assembler, usage: Usage) -> None:
        reply = self.reply
        reply.id, reply.model = answer.id, answer.model
        reply.usage, reply.seconds = usage, time.monotonic() - self.began
        if prices := self._prices():
            reply.cost = prices.cost(usage, reply.ttl)
            reply.saved = prices.saved(usage, reply.ttl)

    def _prices(self) -> Prices | None:
        """Those of the model that answered, if they are known."""
        if other := self.reply.other_model:
            for name in (other, plain_name(other)):
                if prices := self._chat.workspace.model(self._spec.provider, name).prices:
                    return prices
        return self._spec.model.prices
