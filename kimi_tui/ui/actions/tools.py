"""Web search and tools."""

from kimi_tui.app.controller import ChatController
from kimi_tui.chat.request import CHOICES
from kimi_tui.core.errors import KimiError
from kimi_tui.core.settings import one_of
from kimi_tui.core.text import one_line
from kimi_tui.tools.tool import Tool
from kimi_tui.ui.actions.settings import switched
from kimi_tui.ui.dialogs.host import Dialogs


def search(chat: ChatController, word: str) -> None:
    on = switched(word, chat.chat.settings.search)
    chat.change(f"Web search is {'on' if on else 'off'}.", search=on)


def _toggle(chat: ChatController, name: str) -> None:
    off = set(chat.chat.settings.tools_off) ^ {name}
    chat.change(f"{name} is {'off' if name in off else 'on'}.", tools_off=tuple(sorted(off)))


def _option(chat: ChatController, tool: Tool) -> tuple[str, str, str]:
    state = "☐ off" if tool.name in chat.chat.settings.tools_off else "☑ on "
    trust = "trusted · " if tool.trusted or tool.name in chat.chat.approved else ""
    return tool.name, f"{state}  {tool.name}", trust + one_line(tool.description)


async def tools(chat: ChatController, dialogs: Dialogs, name: str) -> None:
    workspace = chat.chat.workspace
    toolbox = workspace.toolbox
    await toolbox.settle()
    notes = [
        f"✗ MCP server {server.name}: {server.problem or 'still connecting'}"
        for server in toolbox.servers
        if server.problem or not server.settled.is_set()
    ] + toolbox.left_out
    if not toolbox.tools:
        config = workspace.paths.config_file
        advice = f"No tools are available. Add [tools.NAME] or [mcp.NAME] to {config}."
        raise KimiError("\n".join([*notes, advice]))
    if name:
        _toggle(chat, one_of(name, [tool.name for tool in toolbox.tools]))
        return
    chosen: str | None = None
    while True:
        options = [_option(chat, tool) for tool in toolbox.tools]
        intro = "\n".join(filter(None, [*notes, chat.chat.spec.limitations().get("tools")]))
        chosen = await dialogs.pick(
            "Tools (enter turns one on or off)", options, chosen, intro=intro
        )
        if chosen is None:
            return
        _toggle(chat, chosen)


async def tool_choice(controller: ChatController, dialogs: Dialogs, choice: str) -> None:
    chat = controller.chat
    await chat.workspace.toolbox.settle()
    if not choice:
        details = ("the model decides", "no tool is used", "some tool is used first")
        options = list(zip(CHOICES, CHOICES, details, strict=True))
        options += [(tool.name, tool.name, "this tool is used first") for tool in chat.spec.tools]
        choice = await dialogs.pick("Tool choice", options, chat.tool_choice) or ""
    if choice:
        controller.choose_tool(choice)
        if chat.tool_choice not in CHOICES and not chat.spec.provider.takes_named_tool_choice:
            controller.say("This provider gets only that tool, so the cache will miss.", "warning")
