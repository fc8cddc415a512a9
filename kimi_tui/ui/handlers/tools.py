"""Web search, tools and attachments."""

import asyncio
from collections.abc import Sequence

from kimi_tui.attach import paths
from kimi_tui.chat.request import CHOICES
from kimi_tui.core import figures
from kimi_tui.core.attachments import Prompt, Upload
from kimi_tui.core.errors import KimiError, UsageError
from kimi_tui.core.settings import one_of
from kimi_tui.core.text import one_line
from kimi_tui.ui.handlers.settings import apply, switched
from kimi_tui.ui.screen import ChatScreen


def search(screen: ChatScreen, word: str) -> None:
    on = switched(word, screen.chat.settings.search)
    apply(screen, f"Web search is {'on' if on else 'off'}.", search=on)


def _toggle(screen: ChatScreen, name: str) -> None:
    off = set(screen.chat.settings.tools_off) ^ {name}
    apply(screen, f"{name} is {'off' if name in off else 'on'}.", tools_off=tuple(sorted(off)))


async def tools(screen: ChatScreen, name: str) -> None:
    from kimi_tui.ui.dialogs.picker import Picker

    chat, toolbox = screen.chat, screen.chat.workspace.toolbox
    await toolbox.settle()
    notes = [
        f"✗ MCP server {server.name}: {server.problem or 'still connecting'}"
        for server in toolbox.servers
        if server.problem or not server.settled.is_set()
    ] + toolbox.left_out
    if not toolbox.tools:
        config = chat.workspace.paths.config_file
        advice = f"No tools are available. Add [tools.NAME] or [mcp.NAME] to {config}."
        raise KimiError("\n".join([*notes, advice]))
    if name:
        return _toggle(screen, one_of(name, [tool.name for tool in toolbox.tools]))
    chosen: str | None = None
    while True:
        off = chat.settings.tools_off
        options = [
            (
                tool.name,
                f"{'☐ off' if tool.name in off else '☑ on '}  {tool.name}",
                "trusted · " * (tool.trusted or tool.name in chat.approved)
                + one_line(tool.description),
            )
            for tool in toolbox.tools
        ]
        intro = "\n".join(filter(None, [*notes, chat.spec.limitations().get("tools")]))
        chosen = await Picker(
            "Tools (enter turns one on or off)", options, chosen, intro=intro
        ).ask(screen)
        if chosen is None:
            return None
        _toggle(screen, chosen)


async def tool_choice(screen: ChatScreen, choice: str) -> None:
    from kimi_tui.ui.dialogs.picker import Picker

    chat = screen.chat
    await chat.workspace.toolbox.settle()
    if not choice:
        details = ("the model decides", "no tool is used", "some tool is used first")
        options = list(zip(CHOICES, CHOICES, details, strict=True))
        options += [(tool.name, tool.name, "this tool is used first") for tool in chat.spec.tools]
        choice = await Picker("Tool choice", options, chat.tool_choice).ask(screen) or ""
    if choice:
        chat.tool_choice = chat.spec.check_choice(choice)
        screen.changed()
        if chat.tool_choice not in CHOICES and not chat.spec.provider.takes_named_tool_choice:
            screen.flash("This provider gets only that tool, so the cache will miss.", "warning")


def _add(screen: ChatScreen, upload: Upload) -> None:
    drafting = screen.drafting
    paths.check_prompt(Prompt("", (*drafting.uploads, upload)), screen.chat.spec.model.window)
    screen.close_finder()
    drafting.add(upload)
    if upload.note:
        screen.flash(upload.note, "warning")


async def attach_all(screen: ChatScreen, words: Sequence[str]) -> list[Upload]:
    uploads = []
    screen.drafting.loading += 1
    screen.sync_draft()
    try:
        for word in words:
            for upload in await asyncio.to_thread(paths.attach, word):
                uploads.append(upload)
                _add(screen, upload)
    finally:
        screen.drafting.loading -= 1
        screen.sync_draft()
    return uploads


async def attach(screen: ChatScreen, text: str) -> None:
    if not text:
        raise UsageError("Give a file, a folder or a glob, as in /attach src/**/*.py.")
    await attach_all(screen, paths.split_paths(text))


async def paste_image(screen: ChatScreen) -> None:
    from kimi_tui.attach.images import clipboard_image

    content = await asyncio.to_thread(clipboard_image)
    if isinstance(content, list):
        await attach_all(screen, content)
    else:
        _add(screen, content)
        screen.sync_draft()


def detach(screen: ChatScreen, which: str) -> None:
    uploads = screen.drafting.uploads
    if not uploads:
        raise KimiError("The draft has no attachment.")
    numbers = [str(number + 1) for number in range(len(uploads))]
    chosen = one_of(which or numbers[-1], [*numbers, "all"])
    del uploads[slice(None) if chosen == "all" else slice(int(chosen) - 1, int(chosen))]
    screen.sync_draft()


def drop_images(screen: ChatScreen) -> None:
    screen.turns.check_idle()
    if not (count := screen.chat.drop_images()):
        raise KimiError("This branch sends no images.")
    screen.turns.error = None
    screen.changed()
    screen.flash(f"{figures.plural(count, 'image')} will no longer be sent.")
