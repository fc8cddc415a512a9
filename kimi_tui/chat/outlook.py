"""Before a send: how large the request will be, whether the cache holds it, and its price."""

import time

from msgspec import Struct

from kimi_tui.chat import history
from kimi_tui.chat.conversation import Chat
from kimi_tui.chat.request import Setup
from kimi_tui.core import figures
from kimi_tui.core.catalog import TTL_SECONDS
from kimi_tui.core.messages import Node, Prefix
from kimi_tui.core.usage import Usage, estimate_tokens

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
    kept = (a for a in node.attachments if not node.dropped(a))
    return 4 + sum(map(estimate_tokens, texts)) + sum(attachment.tokens for attachment in kept)


class Outlook(Struct, frozen=True):
    """Of `context` tokens, `reusable` were sent before and `cached` of those live until `expiry`.

    It holds until the branch or a setting changes; only the clock and the draft vary.
    """

    setup: Setup
    prefix: Prefix
    context: int
    reusable: int = 0
    cached: int = 0
    expiry: float = 0
    entry_ttl: str = ""
    cause: str = ""

    def seconds_left(self) -> float:
        return max(0, self.expiry - time.time())

    def ttl(self) -> str:
        """A live entry keeps the TTL that it was first written with."""
        return self.entry_ttl if self.seconds_left() else self.setup.ttl

    def usage(self, draft: int = 0) -> Usage:
        prompt = self.context + draft
        if not self.setup.provider.caches:
            return Usage(prompt)
        cached = min(self.cached, prompt) if self.seconds_left() else 0
        return Usage(prompt, cached=cached, written=prompt - cached)

    def cost(self, draft: int = 0) -> float | None:
        """The price of the input alone, since the reply's length is unknown."""
        prices = self.setup.model.prices
        return prices.cost(self.usage(draft), self.ttl()) if prices else None

    def uncached_cost(self, draft: int = 0) -> float:
        prices, usage = self.setup.model.prices, self.usage(draft)
        if not prices:
            return 0
        return prices.cost(usage, self.ttl()) - usage.cached * prices.cached / 1e6

    def miss(self) -> str:
        """Why the next send will miss the cache and what that adds, or nothing."""
        missed = self.reusable - self.usage().cached
        if missed <= 0 or not self.setup.provider.caches:
            return ""
        expired = self.expiry and not self.seconds_left()
        cause = "cache expired" if expired else self.cause
        text = f"{cause}: re-reads {figures.tokens(missed)} tokens"
        if prices := self.setup.model.prices:
            cold = prices.cost(Usage(missed, written=missed), self.ttl())
            text += f", about {figures.money(cold - missed * prices.cached / 1e6)} more"
        return text


def outlook(
    chat: Chat, setup: Setup, *, after: Node | None = None, instead_of: Node | None = None
) -> Outlook:
    """For a request at the branch's end, after an earlier node, or in place of a prompt."""
    tree = chat.tree
    path = tree.path(instead_of.parent if instead_of else after.id if after else tree.head)
    summary = tree.summary_for(path)
    prefix = setup.prefix(path, summary)
    context, reusable = _size(path, summary, prefix, setup)
    requests = [(n, n.reply) for n in tree.nodes.values() if n.reply and n.role == "assistant"]
    if not requests:
        return Outlook(setup, prefix, context)
    latest, latest_reply = requests[-1]
    later = [node for node in tree.branch()[len(path) + 1 :] if node.role == "user"]
    if instead_of and later:
        reusable = max(reusable, context) or node_tokens(instead_of)
        return Outlook(setup, prefix, context, reusable, cause="an early message edited")
    on_path = {node.id for node in path}
    changed = (
        text
        for f, text in _CHANGES.items()
        if getattr(latest_reply.prefix, f) != getattr(prefix, f)
    )
    cause = next(changed, "")
    for node, reply in reversed(requests):
        if reply.prefix != prefix:
            continue
        # A request whose prompt leaves this path only in its last turn renewed the shared part.
        asked = chat.prompt_of(node)
        if node.parent in on_path or (asked and asked.parent in on_path):
            cached = reply.usage.prompt if node.parent in on_path else reusable
            expiry = node.time + TTL_SECONDS.get(reply.ttl, 0)
            cause = cause if node is not latest and cause else "another branch was sent last"
            return Outlook(setup, prefix, context, reusable, cached, expiry, reply.ttl, cause)
    return Outlook(setup, prefix, context, reusable, cause=cause or "settings changed")


def _size(path: list[Node], summary: Node | None, prefix: Prefix, setup: Setup) -> tuple[int, int]:
    """The request's tokens, from the server's last count where it holds; and how many are old."""
    start = next((i for i in range(len(path) - 1, -1, -1) if _measured(path[i])), 0)
    reply = path[start].reply if path else None
    if reply and reply.prefix.history == prefix.history and not _turn_omitted(path, start):
        left_out = history.unsent(path[start:], None)
        tail = sum(node_tokens(node) for node in path[start + 1 :] if node.id not in left_out)
        own = 0 if path[start].id in left_out else reply.usage.completion
        return reply.usage.prompt + own + tail, reply.usage.prompt
    left_out = history.unsent(path, summary)
    sent = [node for node in path if node.id not in left_out] + ([summary] if summary else [])
    tools = estimate_tokens(str(offered)) if (offered := setup.wire_tools()) else 0
    size = sum(map(node_tokens, sent)) + estimate_tokens(setup.settings.system) + tools
    return size, size if reply and reply.prefix.history != prefix.history else 0


def _measured(node: Node) -> bool:
    return node.reply is not None and node.reply.usage.prompt > 0


def _turn_omitted(path: list[Node], position: int) -> bool:
    while position > 0 and path[position].role != "user" and not path[position].omitted:
        position -= 1
    return bool(path[position].omitted)
