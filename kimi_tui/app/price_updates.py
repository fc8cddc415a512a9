"""Fetching published prices in the background, after a reply from their publisher."""

import asyncio
import time

from kimi_tui.app import news
from kimi_tui.chat import pricing
from kimi_tui.chat.chat import Chat

# A fetch outlives the chat that began it, and the event loop alone would not keep it.
_running: set[asyncio.Task[pricing.Update]] = set()


class PriceUpdates:
    def __init__(self, chat: Chat, signal: news.Signal[news.News]) -> None:
        self._chat = chat
        self._opened = time.time()
        signal.subscribe(self._on_news)

    def _on_news(self, item: news.News) -> None:
        if isinstance(item, news.Finished) and not item.failed:
            self._after_reply()

    def _after_reply(self) -> None:
        workspace, nodes = self._chat.workspace, self._chat.tree.nodes.values()
        last = next((node for node in reversed(nodes) if node.reply), None)
        if not (last and last.reply and last.time >= self._opened):
            return
        provider = workspace.provider(last.reply.prefix.provider)
        if not (provider.prices_url and workspace.config.fetch_prices):
            return
        workspace.price_book.reload()
        if workspace.price_book.claim_fetch():
            task = asyncio.create_task(
                pricing.update(workspace, provider, [last.reply.prefix.model])
            )
            _running.add(task)
            task.add_done_callback(_running.discard)
