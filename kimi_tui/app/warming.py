"""Keeping one open chat's cache entry from lapsing."""

from kimi_tui.app import news
from kimi_tui.app.jobs import Jobs
from kimi_tui.chat.chat import Chat


class Warming:
    def __init__(self, chat: Chat, jobs: Jobs, signal: news.Signal[news.News]) -> None:
        self.on = False

    @property
    def status(self) -> str:
        """For the status bar; nothing while it is off."""
        return "keep warm" if self.on else ""

    def close(self) -> None:
        self.on = False
