"""Starting, opening, renaming and exporting sessions."""

import asyncio
import os

from kimi_tui.chat.launch import new_chat, resume_chat
from kimi_tui.core.errors import KimiError
from kimi_tui.core.files import user_path
from kimi_tui.core.text import one_line
from kimi_tui.ui.dialogs.entry import TextEntry
from kimi_tui.ui.dialogs.question import confirm
from kimi_tui.ui.screen import ChatScreen


async def may_leave(screen: ChatScreen) -> bool:
    """Stop any reply, and ask before giving up a chat that is only in memory."""
    await screen.turns.stop_and_wait()
    chat = screen.chat
    if chat.save_fault:
        chat.write()
    if not chat.save_fault:
        return True
    text = f"This chat could not be saved: {chat.save_fault}. /export FILE writes it elsewhere."
    return await confirm(screen, "Leave without saving?", text, "Leave and lose it")


async def new(screen: ChatScreen) -> None:
    if await may_leave(screen):
        screen.open_chat(new_chat(screen.chat.workspace, screen.kimi.flags, remembered=True))


async def sessions(screen: ChatScreen, text: str) -> None:
    from kimi_tui.ui.dialogs.sessions import SessionPicker

    at_launch, screen.kimi.picking = screen.kimi.picking, False
    choice = await SessionPicker(screen, one_line(text)).ask(screen)
    screen.redraw()
    if choice is None:
        return
    (summary, _, node_id), query = choice
    if summary.id != screen.chat.session.id:
        if not await may_leave(screen):
            return
        # Options that came with -r are meant for the session picked then, and no later one.
        flags = screen.kimi.flags if at_launch else {}
        chat = resume_chat(screen.chat.workspace, summary.id, flags, view_if_busy=True)
        if at_launch:
            chat.workspace.launch_provider = chat.settings.provider
            chat.tool_choice, chat.approved = screen.chat.tool_choice, screen.chat.approved
        screen.open_chat(chat)
    tree = screen.chat.tree
    if node := tree.nodes.get(node_id or ""):
        shown = next(n for n in tree.ancestry(node.id) if n.role != "tool" or n.parent is None)
        if node.role != "summary" and node not in tree.branch() and not screen.turns.busy:
            screen.switch_to(node)
        screen.close_finder()
        screen.open_finder(query, shown.id)


async def rename(screen: ChatScreen, title: str) -> None:
    screen.chat.check_writable()
    current = screen.chat.session.title
    if chosen := title or await TextEntry("Rename", "A new title:", current).ask(screen):
        screen.chat.rename(chosen)
        screen.redraw()


async def export(screen: ChatScreen, name: str) -> None:
    from kimi_tui.transfer.export import format_of, write_export

    chat = screen.chat
    if not chat.tree.nodes:
        raise KimiError("There is nothing to export yet.")
    screen.turns.check_idle()
    if not name:
        intro = "A file name that ends in .md, .html or .json. Only JSON keeps every branch."
        name = await TextEntry("Export", intro, f"kimi-{chat.session.id}.md").ask(screen) or ""
    if not name:
        return
    path = user_path(name.strip("'\"")).absolute()
    if os.path.exists(path) and not await confirm(
        screen, "Replace this file?", str(path), "Replace"
    ):
        return
    await asyncio.to_thread(write_export, chat, format_of(path), path)
    screen.flash(f"Exported to {path}")
