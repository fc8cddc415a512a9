"""The one table of actions. Keys, slash commands, the palette, help and the footer all read it.

An action's handler is the function of the same name in `handlers/GROUP.py`.
"""

from typing import NamedTuple


class Action(NamedTuple):
    """`argument` is in [brackets] if optional. `hint` puts the action in the footer."""

    id: str
    title: str
    keys: str = ""
    argument: str = ""
    hint: str = ""
    group: str = ""

    @property
    def command(self) -> str:
        return "/" + self.id.replace("_", "-")

    @property
    def needs_argument(self) -> bool:
        return self.argument[:1] not in ("", "[")

    @property
    def needs_message(self) -> bool:
        """Its keys work only while a message is selected, so they may be plain letters."""
        return self.group == "message"


GROUPS = {
    "writing": "Writing",
    "reading": "Reading",
    "message": "On a selected message",
    "settings": "Settings",
    "tools": "Tools and attachments",
    "sessions": "Sessions",
    "spending": "Cost and context",
    "general": "General",
}

_TABLE = {
    "writing": [
        Action("send", "Send the draft", "enter"),
        Action("newline", "New line (also \\ then enter)", "ctrl+j,shift+enter"),
        Action("stop", "Stop the reply, or go back", "escape"),
        Action("interrupt", "Copy, else stop, else clear; twice quits", "ctrl+c"),
        Action("editor", "Write the draft in $VISUAL or $EDITOR", "ctrl+g"),
        Action("retry", "Ask again after an error or a stop", "f5"),
        Action("continue", "Ask the model to go on from a cut reply"),
        Action("unqueue", "Take queued messages back (also up)"),
    ],
    "reading": [
        Action("reasoning", "Show or hide reasoning", "ctrl+t", hint="reasoning"),
        Action("page_up", "Scroll up a page", "pageup"),
        Action("page_down", "Scroll down a page", "pagedown"),
        Action("top", "Go to the start", "ctrl+home"),
        Action("bottom", "Go to the end", "ctrl+end"),
        Action("reasoning_up", "Scroll the reasoning up", "ctrl+pageup,alt+pageup"),
        Action("reasoning_down", "Scroll the reasoning down", "ctrl+pagedown,alt+pagedown"),
        Action("select_previous", "Select the previous message", "ctrl+up,alt+up"),
        Action("select_next", "Select the next message", "ctrl+down,alt+down"),
        Action("find", "Find in this chat", "ctrl+f", "[TEXT]"),
        Action("tree", "Show all branches"),
    ],
    "message": [
        Action("copy", "Copy the message as Markdown", "c", hint="copy"),
        Action("copy_code", "Copy one code block", "b", "[NUMBER]", hint="code"),
        Action("edit", "Edit the prompt and resend", "e", hint="edit"),
        Action("regenerate", "Get another version of the reply", "r", hint="regenerate"),
        Action("fork", "Go on from here in a new session", "f", hint="fork"),
        Action("previous_version", "Show the previous version", "left", hint="older"),
        Action("next_version", "Show the next version", "right", hint="newer"),
        Action("unfold", "Open or close its calls and attachments", "o", hint="open"),
    ],
    "settings": [
        Action("next_effort", "Next effort", "shift+tab,f3", hint="effort"),
        Action("effort", "Choose the effort", argument="[low|high|max]"),
        Action("next_model", "Next model", "f2"),
        Action("model", "Choose the model", "ctrl+l", "[NAME]", hint="model"),
        Action("system", "Set the system prompt", argument="[TEXT|off]"),
        Action("max_tokens", "Set the output limit", argument="[NUMBER|off]"),
        Action("cache_ttl", "Choose how long the cache lives", argument="[5m|1h]"),
        Action("json_object", "Replies as a JSON object, on or off", argument="[on|off]"),
        Action("schema", "Replies that fit a JSON Schema", argument="FILE|off"),
        Action("theme", "Choose the theme", argument="[NAME]"),
        Action("provider", "Choose the provider", argument="[NAME]"),
        Action("login", "Enter an API key"),
    ],
    "tools": [
        Action("search", "Web search on or off", "f4", "[on|off]"),
        Action("tools", "List the tools, and turn them on or off", argument="[NAME]"),
        Action("tool_choice", "Force or forbid tool use", argument="[auto|none|required|NAME]"),
        Action("attach", "Attach a file, a folder or a glob", argument="PATH"),
        Action("paste_image", "Attach the image on the clipboard", "ctrl+v"),
        Action("detach", "Remove an attachment from the draft", argument="[NUMBER|all]"),
        Action("drop_images", "Stop sending this branch's images"),
    ],
    "sessions": [
        Action("new", "New session", "ctrl+n"),
        Action("sessions", "Find and open a session", "ctrl+r", "[TEXT]", hint="sessions"),
        Action("rename", "Rename this session", argument="[TITLE]"),
        Action("export", "Export as .md, .html or .json", argument="[FILE]"),
    ],
    "spending": [
        Action("usage", "Tokens and cost by turn"),
        Action("balance", "Ask the provider for the balance"),
        Action("compact", "Summarise the older turns", argument="[undo]"),
    ],
    "general": [
        Action("palette", "Command palette", "ctrl+p", hint="commands"),
        Action("help", "Keys and commands", "f1", hint="help"),
        Action("quit", "Quit", "ctrl+q"),
    ],
}

ACTIONS = {a.id: a._replace(group=group) for group, actions in _TABLE.items() for a in actions}
COMMANDS = {action.command: action for action in ACTIONS.values()}
