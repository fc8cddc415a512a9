"""The one table of actions. Keys, slash commands, the palette, help and the footer all read it.

Each row is an action and what it calls, with only the parts of the context that it needs.
"""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING

from kimi_tui.render.diagrams import pictures
from kimi_tui.ui.action import Action, Later
from kimi_tui.ui.actions.context import Context

if TYPE_CHECKING:
    from kimi_tui.app import chips, instructions, settings, spending
    from kimi_tui.ui.actions import (
        chats,
        code,
        files,
        folders,
        general,
        message,
        models,
        providers,
        reading,
        roles,
        sessions,
        sources,
        tables,
        tools,
        usage,
        writing,
    )
else:

    class _Module:
        """A module of actions that is imported when first used, and so not during the launch."""

        def __init__(self, name: str) -> None:
            self._name = f"kimi_tui.{name}"

        def __getattr__(self, function: str) -> object:
            return getattr(importlib.import_module(self._name), function)

    def _modules(package: str, names: str) -> list[_Module]:
        return [_Module(f"{package}.{name}") for name in names.split()]

    chips, instructions, settings, spending = _modules(
        "app", "chips instructions settings spending"
    )
    writing, reading, message = _modules("ui.actions", "writing reading message")
    code, files, sources = _modules("ui.actions", "code files sources")
    folders, tables = _modules("ui.actions", "folders tables")
    chats, sessions, general, tools = _modules("ui.actions", "chats sessions general tools")
    models, roles, providers, usage = _modules("ui.actions", "models roles providers usage")

Handler = Callable[[Context], Later]
_Rows = dict[Action, Handler]


def _files(c: Context) -> "files.Files":
    return files.Files(c.controller, c.dialogs, c.workspace.paths.data)


def _stop(c: Context) -> None:
    pictures.cancel()
    writing.stop(
        c.pane, c.text, lambda: c.is_typed or c.leaving.is_second_escape(), c.keys.name("stop")
    )


_WRITING: _Rows = {
    Action("send", "Send the draft", "enter"):
        lambda c: writing.send(c.pane, c.box, c.perform),
    Action("newline", "New line (also \\ then enter)", "ctrl+j,shift+enter"):
        lambda c: c.box.type("\n"),
    Action("stop", "Stop the reply or one version, or go back", "escape", "[NUMBER]"):
        _stop,
    Action("interrupt", "Copy, else stop, else clear; twice quits", "ctrl+c"):
        lambda c: writing.interrupt(c.pane, c.box.composer, c.leaving, c.keys, c.terminal),
    Action("editor", "Write the draft in $VISUAL or $EDITOR", "ctrl+g"):
        lambda c: writing.editor(c.controller, c.terminal),
    Action("quote", "Quote the selection or the message", "alt+q,ctrl+b"):
        lambda c: message.quote(c.pane),
    Action("retry", "Ask again after an error or a stop", "f5"):
        lambda c: c.controller.retry(),
    Action("continue", "Go on from a reply or reasoning that was cut off"):
        lambda c: c.controller.continue_reply(),
    Action("steer", "Correct the reply while it is being written", "ctrl+s", "[TEXT]"):
        lambda c: c.controller.steer(c.text),
    Action("answer_now", "Have the model stop thinking and answer"):
        lambda c: c.controller.answer_now(),
    Action("unqueue", "Take queued messages back (also up)"):
        lambda c: c.controller.unqueue(),
}  # fmt: skip

_READING: _Rows = {
    Action("reasoning", "Show or hide reasoning", "ctrl+t", hint="reasoning"):
        lambda c: c.pane.toggle_reasoning(),
    Action("grow_panel", "Give the reasoning more room", "alt+g"):
        lambda c: c.pane.panel.grow(8),
    Action("shrink_panel", "Give the reasoning less room", "alt+s"):
        lambda c: c.pane.panel.grow(-8),
    Action("page_up", "Scroll up a page", "pageup"):
        lambda c: reading.scroll(c.pane.views, -1),
    Action("page_down", "Scroll down a page", "pagedown"):
        lambda c: reading.scroll(c.pane.views, 1),
    Action("top", "Go to the start", "ctrl+home"):
        lambda c: reading.to_start(c.pane.views),
    Action("bottom", "Go to the end", "ctrl+end"):
        lambda c: reading.to_end(c.pane.views),
    Action("reasoning_up", "Scroll the reasoning up", "ctrl+pageup,alt+pageup"):
        lambda c: c.pane.transcript.panel.scroll_pages(-1),
    Action("reasoning_down", "Scroll the reasoning down", "ctrl+pagedown,alt+pagedown"):
        lambda c: c.pane.transcript.panel.scroll_pages(1),
    Action("select_previous", "Select the previous message", "ctrl+up,alt+up"):
        lambda c: c.pane.step_selection(-1),
    Action("select_next", "Select the next message", "ctrl+down,alt+down"):
        lambda c: c.pane.step_selection(1),
    Action("find", "Find in this chat", "ctrl+f", "[TEXT]"):
        lambda c: reading.find(c.pane, c.text),
    Action("source", "Show the raw text, or the drawn answer"):
        lambda c: c.pane.toggle_source(),
    Action("tree", "Show all branches"):
        lambda c: reading.tree(c.pane, c.dialogs),
}  # fmt: skip

_MESSAGE: _Rows = {
    Action("copy", "Copy the message as Markdown, or a table", "c", "[table [NUMBER]]", "copy"):
        lambda c: tables.copy(c.pane, c.dialogs, c.terminal, c.text),
    Action("copy_code", "Copy one code block", "b", "[NUMBER]", hint="code"):
        lambda c: code.copy_code(c.pane, c.dialogs, c.terminal, c.text),
    Action("save", "Write code or a table to a file, or undo that", "s", "[table] [NUMBER] [FILE]"):
        lambda c: code.save(c.pane, c.dialogs, _files(c), c.text),
    Action("apply", "Apply the reply's diff to the project", "a", "[undo]"):
        lambda c: code.apply(c.pane, _files(c), c.text),
    Action("edit", "Edit the prompt and resend", "e", hint="edit"):
        lambda c: message.edit(c.pane),
    Action("regenerate", "Get another version of the reply", "r", "[VARIANT]", hint="regenerate"):
        lambda c: message.regenerate(c.pane, c.text),
    Action("fork", "Go on from here in a new session", "f", hint="fork"):
        lambda c: message.fork(c.pane, c.chats),
    Action("previous_version", "Show the previous version", "left", hint="older"):
        lambda c: message.switch_version(c.pane, -1),
    Action("next_version", "Show the next version", "right", hint="newer"):
        lambda c: message.switch_version(c.pane, 1),
    Action("unfold", "Open or close its calls and attachments", "o", hint="open"):
        lambda c: message.unfold(c.pane),
    Action("citations", "View its citations, or a prompt's files", "v", "[NUMBER]"):
        lambda c: sources.citations(c.pane, c.dialogs, c.terminal, c.text),
}  # fmt: skip

_CHATS: _Rows = {
    Action("new", "New chat; a running reply goes on", "ctrl+n", aliases=("/clear",)):
        lambda c: chats.new(c.chats),
    Action("next_chat", "Show the next open chat", "ctrl+o,alt+n", "[NUMBER]"):
        lambda c: chats.step(c.chats, 1, c.text),
    Action("previous_chat", "Show the previous open chat", "alt+p,f8"):
        lambda c: chats.step(c.chats, -1),
    Action("close", "Close this chat", "alt+w,f9"):
        lambda c: c.leaving.close(c.controller),
    Action("aside", "Ask a side question in another chat", argument="QUESTION"):
        lambda c: chats.aside(c.chats, c.text),
    Action("compare", "Ask several models or efforts at once", argument="[VARIANT, VARIANT…]"):
        lambda c: chats.compare(c.controller, c.dialogs, c.text),
    Action("next_variant", "Choose the next compared version", "tab", "[NUMBER]"):
        lambda c: chats.next_variant(c.pane, c.text),
    Action("pick", "Go on from a compared version", argument="[NUMBER]"):
        lambda c: chats.pick(c.pane, c.text),
}  # fmt: skip

_SETTINGS: _Rows = {
    Action("next_effort", "Next effort", "shift+tab,f3", hint="effort"):
        lambda c: settings.next_effort(c.controller),
    Action("effort", "Choose the effort", argument="[low|high|max]"):
        lambda c: models.effort(c.controller, c.dialogs, c.text),
    Action("next_model", "Next model", "f2"):
        lambda c: settings.next_model(c.controller),
    Action("model", "Choose the model", "ctrl+l", "[NAME]", hint="model"):
        lambda c: models.model(c.controller, c.dialogs, c.text),
    Action("system", "Set the system prompt", argument="[TEXT|@FILE|off]"):
        lambda c: instructions.system(c.controller, c.text),
    Action("role", "Take on a saved role, or leave it", argument="[NAME|off]"):
        lambda c: roles.role(c.controller, c.dialogs, c.workspace.paths.roles, c.text),
    Action("save_role", "Save these settings as a role", argument="NAME"):
        lambda c: roles.save_role(c.controller, c.dialogs, c.workspace.paths.roles, c.text),
    Action("max_tokens", "Set the output limit", argument="[NUMBER|off]"):
        lambda c: settings.max_tokens(c.controller, c.text),
    Action("cache_ttl", "Choose how long the cache lives", argument="[5m|1h]"):
        lambda c: settings.cache_ttl(c.controller, c.text),
    Action("json_object", "Replies as a JSON object, on or off", argument="[on|off]"):
        lambda c: settings.json_object(c.controller, c.text),
    Action("schema", "Replies that fit a JSON Schema", argument="FILE|off"):
        lambda c: settings.schema(c.controller, c.text),
    Action("theme", "Choose the theme", argument="[NAME]"):
        lambda c: general.theme(c.themes, c.dialogs, c.text),
    Action("provider", "Choose the provider", argument="[NAME]"):
        lambda c: providers.set_up(c.chats, c.dialogs, c.text),
    Action("login", "Enter an API key"):
        lambda c: providers.set_up(c.chats, c.dialogs, new_key=True),
}  # fmt: skip

_TOOLS: _Rows = {
    Action("search", "Web search on or off", "f4", "[on|off]"):
        lambda c: settings.search(c.controller, c.text),
    Action("tools", "List the tools, and turn them on or off", argument="[NAME]"):
        lambda c: tools.tools(c.controller, c.dialogs, c.workspace.paths.config_file, c.text),
    Action("tool_choice", "Force or forbid tool use", argument="[auto|none|required|NAME]"):
        lambda c: tools.tool_choice(c.controller, c.dialogs, c.text),
    Action("attach", "Attach a file, a folder, a glob or a URL", argument="PATH"):
        lambda c: folders.attach(c.pane, c.dialogs, c.text),
    Action("read", "Let the model search and read a folder", argument="[FOLDER|off]"):
        lambda c: folders.read(c.controller, c.text),
    Action("figures", "Also send a PDF's pages with figures as images"):
        lambda c: chips.add_figures(c.controller),
    Action("refresh", "Attach what has changed in attached files"):
        lambda c: c.controller.attaching.refresh(),
    Action("run", "Attach a command's output (also !)", argument="COMMAND"):
        lambda c: chips.run(c.controller, c.text),
    Action("paste_image", "Attach the image on the clipboard", "ctrl+v"):
        lambda c: chips.paste_image(c.controller),
    Action("preview", "Read an attachment of the draft", argument="[NUMBER]"):
        lambda c: sources.preview(c.controller, c.dialogs, c.terminal, c.text),
    Action("sources", "List, search or stop sending the sources", argument="[TEXT]"):
        lambda c: sources.sources(c.pane, c.dialogs, c.terminal, c.text),
    Action("detach", "Remove an attachment from the draft", argument="[NUMBER|all]"):
        lambda c: chips.detach(c.controller, c.text),
    Action("drop_images", "Stop sending this branch's images"):
        lambda c: chips.drop_images(c.controller),
}  # fmt: skip

_SESSIONS: _Rows = {
    Action("sessions", "Find and open a session", "ctrl+r", "[TEXT]", "sessions", ("/resume",)):
        lambda c: sessions.pick_session(c.chats, c.dialogs, c.text),
    Action("open_session", "Open a session by its id", argument="ID"):
        lambda c: sessions.open_session(c.chats, c.text),
    Action("rename", "Rename this session", argument="[TITLE]"):
        lambda c: sessions.rename(c.controller, c.dialogs, c.text),
    Action("export", "Export as .md, .html or .json", argument="[FILE]"):
        lambda c: sessions.export(c.pane, c.dialogs, _files(c), c.text),
    Action("restore", "Take back a /save, /apply or /export"):
        lambda c: _files(c).restore(),
}  # fmt: skip

_SPENDING: _Rows = {
    Action("usage", "Tokens and cost by turn", aliases=("/cost",)):
        lambda c: usage.usage(c.controller, c.dialogs),
    Action("budget", "Show or set the budgets, in USD", argument="[day|month USD|off]"):
        lambda c: spending.budget(c.controller, c.text),
    Action("max_cost", "Bound the cost of a turn", argument="[USD|off]"):
        lambda c: spending.max_cost(c.controller, c.text),
    Action("keep_warm", "Keep this chat's cache warm, on or off", argument="[on|off]"):
        lambda c: spending.keep_warm(c.controller, c.text),
    Action("balance", "Ask the provider for the balance"):
        lambda c: spending.balance(c.controller),
    Action("compact", "Summarise the older turns", argument="[undo]"):
        lambda c: spending.compact(c.controller, c.text),
}  # fmt: skip

_GENERAL: _Rows = {
    Action("palette", "Command palette", "ctrl+p", hint="commands"):
        lambda c: general.palette(c.keys, c.dialogs, c.perform),
    Action("help", "Keys and commands", "f1", hint="help", aliases=("/?",)):
        lambda c: general.show_help(c.keys, c.dialogs),
    Action("quit", "Quit", "ctrl+q", aliases=("/exit",)):
        lambda c: c.leaving.quit(0, c.keys.name("quit")),
}  # fmt: skip

_TABLE = {
    "writing": _WRITING,
    "reading": _READING,
    "message": _MESSAGE,
    "chats": _CHATS,
    "settings": _SETTINGS,
    "tools": _TOOLS,
    "sessions": _SESSIONS,
    "spending": _SPENDING,
    "general": _GENERAL,
}

ACTIONS = {a.id: a._replace(group=group) for group, rows in _TABLE.items() for a in rows}
HANDLERS = {action.id: handler for rows in _TABLE.values() for action, handler in rows.items()}
