"""Before a send: how large the request will be, whether the cache holds it, and its price."""

import time
from functools import partial

from msgspec import Struct

from kimi_tui.billing.estimates import ReplyStatistics
from kimi_tui.chat import history
from kimi_tui.chat.chat import Chat
from kimi_tui.chat.request import RequestSpec
from kimi_tui.core import formats
from kimi_tui.core.catalog import TTL_SECONDS
from kimi_tui.core.messages import Node, Prefix, Reply
from kimi_tui.core.tokens import estimate_tokens
from kimi_tui.core.usage import Usage

_CHANGES = {
    "provider": "provider changed",
    "model": "model changed",
    "effort": "effort changed",
    "system": "system prompt changed",
    "tools": "tools changed",
    "history": "history changed",
}


def node_tokens(node: Node) -> int:
    message = node.message
    texts = [message.content, message.reasoning_content or ""]
    texts += [call.function.arguments for call in message.tool_calls]
    kept = node.kept_attachments
    return 4 + sum(map(estimate_tokens, texts)) + sum(attachment.tokens for attachment in kept)


class Forecast(Struct, frozen=True):
    """Of `context` tokens, `reusable` were sent before and `cached` of those live until `expiry`.

    It holds until the branch or a setting changes; only the clock and the draft vary.
    `context` is made of tokens that the server has `counted` and of `guessed` ones, which
    `statistics` correct.
    """

    spec: RequestSpec
    prefix: Prefix
    context: int
    reusable: int = 0
    cached: int = 0
    expiry: float = 0
    entry_ttl: str = ""
    cause: str = ""
    counted: int = 0
    guessed: int = 0
    statistics: ReplyStatistics = ReplyStatistics()

    def size(self, draft: int = 0) -> int:
        """The request's tokens with a draft, whose estimate is corrected too."""
        return self.context + round(draft * self.statistics.input_scale)

    def usual_reply_cost(self) -> float | None:
        """Of the output, at this model and effort. None until there are enough replies to say."""
        length, prices = self.statistics.usual_length(self.spec.effort), self.spec.model.prices
        if length is None or prices is None:
            return None
        return min(length, self.spec.settings.max_tokens or length) * prices.output / 1e6

    def seconds_left(self) -> float:
        return max(0, self.expiry - time.time())

    def ttl(self) -> str:
        """A live entry keeps the TTL that it was first written with."""
        return self.entry_ttl if self.seconds_left() else self.spec.ttl

    def usage(self, draft: int = 0) -> Usage:
        prompt = self.size(draft)
        if not self.spec.provider.caches:
            return Usage(prompt)
        cached = min(self.cached, prompt) if self.seconds_left() else 0
        return Usage(prompt, cached=cached, written=prompt - cached)

    def cost(self, draft: int = 0) -> float | None:
        """The price of the input alone, since the reply's length is unknown."""
        prices = self.spec.model.prices
        return prices.cost(self.usage(draft), self.ttl()) if prices else None

    def uncached_cost(self, draft: int = 0) -> float:
        prices, usage = self.spec.model.prices, self.usage(draft)
        if not prices:
            return 0
        return prices.cost(usage, self.ttl()) - usage.cached * prices.cached / 1e6

    def miss(self) -> str:
        """Why the next send will miss the cache and what that adds, or nothing."""
        missed = self.reusable - self.usage().cached
        if missed <= 0 or not self.spec.provider.caches:
            return ""
        expired = self.expiry and not self.seconds_left()
        cause = "cache expired" if expired else self.cause
        text = f"{cause}: re-reads {formats.tokens(missed)} tokens"
        if prices := self.spec.model.prices:
            cold = prices.cost(Usage(missed, written=missed), self.ttl())
            text += f", about {formats.money(cold - missed * prices.cached / 1e6)} more"
        return text


def forecast(
    chat: Chat, spec: RequestSpec, after: str | None, replacing: Node | None = None
) -> Forecast:
    """For a request that follows the node `after`; `replacing` is a prompt there that is edited."""
    tree = chat.tree
    path = tree.path(after)
    summary = tree.summary_for(path)
    prefix = spec.prefix(path, summary)
    statistics = chat.accounts.statistics(spec.model.name)
    counted, guessed, reusable = _size(path, summary, prefix, spec)
    context = counted + round(guessed * statistics.input_scale)
    reusable = context if reusable is None else reusable
    sized = partial(
        Forecast, spec, prefix, context, counted=counted, guessed=guessed, statistics=statistics
    )
    requests = [(n, n.reply) for n in tree.nodes.values() if n.reply and n.role == "assistant"]
    if not requests:
        return sized()
    if replacing and any(node.role == "user" for node in tree.branch()[len(path) + 1 :]):
        reusable = max(reusable, context) or node_tokens(replacing)
        return sized(reusable, cause="an early message edited")
    latest, latest_reply = requests[-1]
    cause = _first_difference(latest_reply.prefix, prefix)
    on_path = {node.id for node in path}
    for node, reply in reversed(requests):
        if reply.prefix != prefix:
            continue
        # A request whose prompt leaves this path only in its last turn renewed the shared part.
        asked = chat.prompt_of(node)
        if node.parent in on_path or (asked and asked.parent in on_path):
            cached = reply.usage.prompt if node.parent in on_path else reusable
            last_use = max(node.time, _renewed_at(chat, prefix, on_path))
            expiry = last_use + TTL_SECONDS.get(reply.ttl, 0)
            cause = cause if node is not latest and cause else "another branch was sent last"
            return sized(reusable, cached, expiry, reply.ttl, cause)
    return sized(reusable, cause=cause or "settings changed")


def _renewed_at(chat: Chat, prefix: Prefix, on_path: set[str]) -> float:
    """When the entry that this request would read was last kept warm, or 0."""
    if chat.renewed is None:
        return 0
    renewed_prefix, after, at = chat.renewed
    node = chat.tree.nodes.get(after or "")
    asked = chat.prompt_of(node) if node else None
    shares_start = after in on_path or (asked is not None and asked.parent in on_path)
    return at if renewed_prefix == prefix and shares_start else 0


def _first_difference(before: Prefix, now: Prefix) -> str:
    changed = (
        text for part, text in _CHANGES.items() if getattr(before, part) != getattr(now, part)
    )
    return next(changed, "")


def _size(
    path: list[Node], summary: Node | None, prefix: Prefix, spec: RequestSpec
) -> tuple[int, int, int | None]:
    """The request's counted and guessed tokens, and how many were sent before (None for all)."""
    start = next((i for i in range(len(path) - 1, -1, -1) if _measured(path[i])), 0)
    reply = path[start].reply if path else None
    history_changed = reply is not None and reply.prefix.history != prefix.history
    if reply and not history_changed and not _turn_omitted(path, start):
        return *_size_from_count(path[start:], reply, spec), reply.usage.prompt
    left_out = history.unsent(path, summary)
    sent = [node for node in path if node.id not in left_out] + ([summary] if summary else [])
    size = sum(map(node_tokens, sent)) + spec.preamble_tokens()
    return 0, size, None if history_changed else 0


def _size_from_count(tail: list[Node], counted: Reply, spec: RequestSpec) -> tuple[int, int]:
    """The server's count for the request that `tail` starts with, and estimates for what is new."""
    left_out = history.unsent(tail, None)
    answer = 0 if tail[0].id in left_out else counted.usage.completion
    since = sum(node_tokens(node) for node in tail[1:] if node.id not in left_out)
    growth = spec.preamble_tokens() - _preamble_of(counted, spec)
    return max(0, counted.usage.prompt + growth) + answer, since


def _preamble_of(counted: Reply, spec: RequestSpec) -> int:
    """Replies in older files do not record it; it is known only if it has not changed since."""
    now = spec.prefix([], None)
    was = counted.prefix.system, counted.prefix.tools, counted.structured
    unchanged = was == (now.system, now.tools, spec.settings.response_format is not None)
    return counted.preamble or (spec.preamble_tokens() if unchanged else 0)


def _measured(node: Node) -> bool:
    return node.reply is not None and node.reply.usage.prompt > 0


def _turn_omitted(path: list[Node], position: int) -> bool:
    while position > 0 and path[position].role != "user" and not path[position].omitted:
        position -= 1
    return bool(path[position].omitted)
