"""The one table of actions. Keys, slash commands, the palette, help and the footer all read it.

Each row is an action and what it calls, with only the parts of the context that it needs.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from kimi_tui.core.lazy_module import lazy_modules
from kimi_tui.ui.action import Action, Later
from kimi_tui.ui.actions.context import Context

if TYPE_CHECKING:
    from kimi_tui.ui.actions import (
        appearance,
        attachments,
        chats,
        code,
        general,
        instructions,
        limits,
        message,
        providers,
        reading,
        sessions,
        settings,
        spending,
        tools,
        warming,
        writing,
    )
else:
    _HERE = "kimi_tui.ui.actions"
    writing, reading, message, code = lazy_modules(_HERE, "writing reading message code")
    chats, sessions, general, tools = lazy_modules(_HERE, "chats sessions general tools")
    settings, instructions, providers = lazy_modules(_HERE, "settings instructions providers")
    spending, limits, warming = lazy_modules(_HERE, "spending limits warming")
    attachments, appearance = lazy_modules(_HERE, "attachments appearance")

Handler = Callable[[Context], Later]
_Rows = dict[Action, Handler]

_WRITING: _Rows = {
    Action("send", "Send the draft", "enter"):
        lambda c: writing.send(c.pane, c.box, c.perform),
    Action("newline", "New line (also \\ then enter)", "ctrl+j,shift+enter"):
        lambda c: c.box.type("\n"),
    Action("stop", "Stop the reply or one version, or go back", "escape", "[NUMBER]"):
        lambda c: writing.stop(c.pane, c.text),
    Action("interrupt", "Copy, else stop, else clear; twice quits", "ctrl+c"):
        lambda c: writing.interrupt(c.pane, c.box.composer, c.leaving, c.keys, c.terminal),
    Action("editor", "Write the draft in $VISUAL or $EDITOR", "ctrl+g"):
        lambda c: writing.editor(c.chat, c.terminal),
    Action("quote", "Quote the selection or the message", "alt+q,ctrl+b"):
        lambda c: message.quote(c.pane),
    Action("retry", "Ask again after an error or a stop", "f5"):
        lambda c: c.chat.retry(),
    Action("continue", "Ask the model to go on from a cut reply"):
        lambda c: c.chat.continue_reply(),
    Action("unqueue", "Take queued messages back (also up)"):
        lambda c: c.chat.unqueue(),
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
    Action("copy", "Copy the message as Markdown", "c", hint="copy"):
        lambda c: message.copy(c.pane, c.terminal),
    Action("copy_code", "Copy one code block", "b", "[NUMBER]", hint="code"):
        lambda c: code.copy_code(c.pane, c.dialogs, c.terminal, c.text),
    Action("save", "Write a code block to a file", "s", "[NUMBER] [FILE]"):
        lambda c: code.save(c.pane, c.dialogs, c.text),
    Action("apply", "Apply the reply's diff to the project", "a", "[undo]"):
        lambda c: code.apply(c.pane, c.dialogs, c.text),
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
}  # fmt: skip

_CHATS: _Rows = {
    Action("new", "New chat; a running reply goes on", "ctrl+n", aliases=("/clear",)):
        lambda c: chats.new(c.chats),
    Action("next_chat", "Show the next open chat", "ctrl+o,alt+n", "[NUMBER]"):
        lambda c: chats.step(c.chats, 1, c.text),
    Action("previous_chat", "Show the previous open chat", "alt+p,f8"):
        lambda c: chats.step(c.chats, -1),
    Action("close", "Close this chat", "alt+w,f9"):
        lambda c: c.leaving.close(c.chat),
    Action("aside", "Ask a side question in another chat", argument="QUESTION"):
        lambda c: chats.aside(c.chats, c.text),
    Action("compare", "Ask several models or efforts at once", argument="[VARIANT, VARIANT…]"):
        lambda c: chats.compare(c.chat, c.dialogs, c.text),
    Action("next_variant", "Choose the next compared version", "tab", "[NUMBER]"):
        lambda c: chats.next_variant(c.pane, c.text),
    Action("pick", "Go on from a compared version", argument="[NUMBER]"):
        lambda c: chats.pick(c.pane, c.text),
}  # fmt: skip

_SETTINGS: _Rows = {
    Action("next_effort", "Next effort", "shift+tab,f3", hint="effort"):
        lambda c: settings.next_effort(c.chat),
    Action("effort", "Choose the effort", argument="[low|high|max]"):
        lambda c: settings.effort(c.chat, c.dialogs, c.text),
    Action("next_model", "Next model", "f2"):
        lambda c: settings.next_model(c.chat),
    Action("model", "Choose the model", "ctrl+l", "[NAME]", hint="model"):
        lambda c: settings.model(c.chat, c.dialogs, c.text),
    Action("system", "Set the system prompt", argument="[TEXT|@FILE|off]"):
        lambda c: instructions.system(c.chat, c.text),
    Action("role", "Take on a saved role", argument="[NAME]"):
        lambda c: instructions.role(c.chat, c.dialogs, c.text),
    Action("save_role", "Save these settings as a role", argument="NAME"):
        lambda c: instructions.save_role(c.chat, c.dialogs, c.text),
    Action("max_tokens", "Set the output limit", argument="[NUMBER|off]"):
        lambda c: settings.max_tokens(c.chat, c.text),
    Action("cache_ttl", "Choose how long the cache lives", argument="[5m|1h]"):
        lambda c: settings.cache_ttl(c.chat, c.text),
    Action("json_object", "Replies as a JSON object, on or off", argument="[on|off]"):
        lambda c: settings.json_object(c.chat, c.text),
    Action("schema", "Replies that fit a JSON Schema", argument="FILE|off"):
        lambda c: settings.schema(c.chat, c.text),
    Action("theme", "Choose the theme", argument="[NAME]"):
        lambda c: appearance.theme(c.themes, c.dialogs, c.text),
    Action("provider", "Choose the provider", argument="[NAME]"):
        lambda c: providers.set_up(c.chats, c.dialogs, c.text),
    Action("login", "Enter an API key"):
        lambda c: providers.set_up(c.chats, c.dialogs, new_key=True),
}  # fmt: skip

_TOOLS: _Rows = {
    Action("search", "Web search on or off", "f4", "[on|off]"):
        lambda c: tools.search(c.chat, c.text),
    Action("tools", "List the tools, and turn them on or off", argument="[NAME]"):
        lambda c: tools.tools(c.chat, c.dialogs, c.text),
    Action("tool_choice", "Force or forbid tool use", argument="[auto|none|required|NAME]"):
        lambda c: tools.tool_choice(c.chat, c.dialogs, c.text),
    Action("attach", "Attach a file, a folder, a glob or a URL", argument="PATH"):
        lambda c: attachments.attach(c.chat, c.text),
    Action("refresh", "Attach what has changed in attached files"):
        lambda c: c.chat.attaching.refresh(),
    Action("run", "Attach a command's output (also !)", argument="COMMAND"):
        lambda c: attachments.run(c.chat, c.text),
    Action("paste_image", "Attach the image on the clipboard", "ctrl+v"):
        lambda c: attachments.paste_image(c.chat),
    Action("detach", "Remove an attachment from the draft", argument="[NUMBER|all]"):
        lambda c: attachments.detach(c.chat, c.text),
    Action("drop_images", "Stop sending this branch's images"):
        lambda c: attachments.drop_images(c.chat),
}  # fmt: skip

_SESSIONS: _Rows = {
    Action("sessions", "Find and open a session", "ctrl+r", "[TEXT]", "sessions", ("/resume",)):
        lambda c: sessions.pick_session(c.chats, c.dialogs, c.text),
    Action("open_session", "Open a session by its id", argument="ID"):
        lambda c: sessions.open_session(c.chats, c.text),
    Action("rename", "Rename this session", argument="[TITLE]"):
        lambda c: sessions.rename(c.chat, c.dialogs, c.text),
    Action("export", "Export as .md, .html or .json", argument="[FILE]"):
        lambda c: sessions.export(c.pane, c.dialogs, c.text),
}  # fmt: skip

_SPENDING: _Rows = {
    Action("usage", "Tokens and cost by turn", aliases=("/cost",)):
        lambda c: spending.usage(c.chat, c.dialogs),
    Action("budget", "Show or set the budgets, in USD", argument="[day|month USD|off]"):
        lambda c: limits.budget(c.chat, c.text),
    Action("max_cost", "Bound the cost of a turn", argument="[USD|off]"):
        lambda c: limits.max_cost(c.chat, c.text),
    Action("keep_warm", "Keep this chat's cache warm, on or off", argument="[on|off]"):
        lambda c: warming.keep_warm(c.chat, c.text),
    Action("balance", "Ask the provider for the balance"):
        lambda c: spending.balance(c.chat),
    Action("compact", "Summarise the older turns", argument="[undo]"):
        lambda c: spending.compact(c.chat, c.text),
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
