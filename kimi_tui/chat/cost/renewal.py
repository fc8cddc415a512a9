"""Renewing a cache entry: the branch's last request is sent again, for one token of output.

The next send starts with that request's bytes, and all of them are in the cache, so a renewal
writes nothing and is valid wherever the request was.
"""

import time

from msgspec import Struct
from msgspec.structs import replace

from kimi_tui.api.assembler import Assembler
from kimi_tui.chat import history
from kimi_tui.chat.chat import Chat
from kimi_tui.chat.cost.forecast import Forecast
from kimi_tui.chat.cost.gate import Allowance
from kimi_tui.chat.cost.meter import Meter
from kimi_tui.chat.request import RequestSpec
from kimi_tui.core.catalog import TTL_SECONDS
from kimi_tui.core.messages import Node, Prefix, Reply
from kimi_tui.core.usage import Prices, Usage

LEAD_SECONDS = 45  # before the lapse: time to upload a large chat, and to try again
IDLE_SECONDS = 3600
SMALLEST_ENTRY = 256  # tokens; a cache holds whole blocks of about this size


def renewal_cost(prices: Prices, tokens: int) -> float:
    return prices.cost(Usage(tokens, 1, cached=tokens), "5m")


def miss_cost(prices: Prices, tokens: int, ttl: str) -> float:
    """What a lapse adds to the next send."""
    cold, warm = Usage(tokens, written=tokens), Usage(tokens, cached=tokens)
    return prices.cost(cold, ttl) - prices.cost(warm, ttl)


class CacheEntry(Struct, frozen=True):
    """What the cache holds of the reader's branch: the request that was sent after `after`.

    `id` is that of the request's reply. `cost` is a renewal's, and `miss` a lapse's.
    """

    id: str
    after: str
    expected: Forecast
    cost: float
    miss: float


def obstacle(chat: Chat) -> str:
    """Why this chat cannot be kept warm, or nothing."""
    provider = chat.providers.get(chat.settings.provider)
    if chat.session.read_only:
        return "this chat is read-only"
    if not provider.caches:
        return f"{provider.label} has no cache that kimi-tui knows of"
    if chat.providers.model(provider, chat.settings.model).prices is None:
        return "this model's prices are unknown, and so is whether it would pay"
    return ""


def live_entry(chat: Chat, spec: RequestSpec) -> CacheEntry | None:
    """The longest that a send with `spec` would read, if it has not lapsed and can be renewed."""
    tree, prices = chat.tree, spec.model.prices
    if obstacle(chat) or prices is None:
        return None
    path = tree.branch()
    summary = tree.summary_for(path)
    prefix, left_out = spec.prefix(path, summary), history.unsent(path, summary)
    last_sent_after = {
        node.parent: (node, node.reply)
        for node in tree.nodes.values()
        if node.role == "assistant" and node.reply and _wrote_entry(node.reply, prefix)
    }
    for after in reversed(path):
        if after.id in left_out or after.id not in last_sent_after:
            continue
        node, reply = last_sent_after[after.id]
        tokens, expiry = reply.usage.prompt, _expiry(chat, node, reply)
        if expiry > time.time() and tokens >= SMALLEST_ENTRY:
            expected = Forecast(spec, prefix, tokens, tokens, tokens, expiry, reply.ttl)
            costs = renewal_cost(prices, tokens), miss_cost(prices, tokens, reply.ttl)
            return CacheEntry(node.id, after.id, expected, *costs)
    return None


def _wrote_entry(reply: Reply, prefix: Prefix) -> bool:
    """A request that ended before its first token may never have reached the cache."""
    return reply.prefix == prefix and reply.first_token_seconds is not None


def _expiry(chat: Chat, node: Node, reply: Reply) -> float:
    """A renewal on another branch does not count: it keeps only the start that the two share."""
    last_use = node.time
    if chat.renewed and chat.renewed[:2] == (reply.prefix, node.parent):
        last_use = max(last_use, chat.renewed[2])
    return last_use + TTL_SECONDS.get(reply.ttl, 0)


async def renew(chat: Chat, entry: CacheEntry) -> Reply:
    """After a hit, the chat's forecasts count from this request."""

    spec = entry.expected.spec
    # Unstreamed, since only a whole answer is sure to say how much was read from the cache.
    spec = replace(spec, settings=replace(spec.settings, max_tokens=1), stream=False)
    messages = await chat.request_messages(spec, entry.after)
    sent_at = time.time()
    try:
        body = spec.body(messages, chat.session.cache_key)
        meter = Meter(chat, "warming", replace(entry.expected, spec=spec), Allowance())
        answer = Assembler(meter.count, think_tags=not spec.model.always_reasons)
        await meter.send(await chat.providers.client(spec.provider), body, answer)
        reply = meter.reply
    finally:
        messages.clear()  # an error's traceback would keep every image in it alive
    if is_hit(reply.usage):
        chat.renewed = entry.expected.prefix, entry.after, sent_at
    return reply


def is_hit(usage: Usage) -> bool:
    """By the server's own count. The end of a prompt, short of a whole block, is never cached."""
    slack = max(SMALLEST_ENTRY, usage.prompt // 50)
    return not usage.estimated and usage.cached > 0 and usage.prompt - usage.cached <= slack
