"""Keeping the cache warm, and what that would have cost."""

from kimi_tui.app.controller import ChatController
from kimi_tui.chat.chat import Chat
from kimi_tui.render.model import Block
from kimi_tui.ui.actions.settings import switched


def keep_warm(chat: ChatController, word: str) -> None:
    chat.warming.on = switched(word, chat.warming.on)
    chat.changed()


def what_if(chat: Chat) -> list[Block]:
    return []
