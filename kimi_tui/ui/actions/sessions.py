"""Opening, renaming and exporting sessions."""

import asyncio
import os

from kimi_tui.app.controller import ChatController
from kimi_tui.app.open_chats import OpenChats
from kimi_tui.core.errors import KimiError
from kimi_tui.core.files import user_path
from kimi_tui.core.text import one_line
from kimi_tui.ui.dialogs.host import Dialogs


async def pick_session(chats: OpenChats, dialogs: Dialogs, query: str) -> None:
    from kimi_tui.app.session_list import SessionList
    from kimi_tui.ui.dialogs.sessions import SessionPicker

    picker = SessionPicker(SessionList(chats), dialogs, one_line(query), chats.scope)
    choice = await dialogs.ask(picker)
    chats.scope = picker.scope
    at_launch, chats.picks_at_launch = chats.picks_at_launch, False
    if choice:
        hit, word = choice
        controller = chats.resume(hit.summary.id, at_launch=at_launch)
        if node := controller.chat.tree.nodes.get(hit.node or ""):
            controller.show_match(node, word)
    else:
        chats.show(chats.shown)  # a reply that ended meanwhile is now in view


def open_session(chats: OpenChats, prefix: str) -> None:
    chats.resume(chats.workspace.library.resolve(prefix))


async def rename(chat: ChatController, dialogs: Dialogs, title: str) -> None:
    chat.chat.check_writable()
    if chosen := title or await dialogs.enter("Rename", "A new title:", chat.chat.session.title):
        chat.rename(chosen)


async def export(controller: ChatController, dialogs: Dialogs, name: str) -> None:
    from kimi_tui.transfer.export import format_of, write_export

    chat = controller.chat
    if not chat.tree.nodes:
        raise KimiError("There is nothing to export yet.")
    controller.check_idle()
    intro = "A file name that ends in .md, .html or .json. Only JSON keeps every branch."
    if not (
        name := name or await dialogs.enter("Export", intro, f"kimi-{chat.session.id}.md") or ""
    ):
        return
    path = user_path(name.strip("'\"")).absolute()
    if os.path.exists(path) and not await dialogs.confirm(
        "Replace this file?", str(path), "Replace"
    ):
        return
    await asyncio.to_thread(write_export, chat, format_of(path), path)
    controller.say(f"Exported to {path}")
