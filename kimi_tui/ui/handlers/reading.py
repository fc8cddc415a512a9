"""Moving about in the chat."""

from kimi_tui.core.errors import KimiError
from kimi_tui.core.messages import Node
from kimi_tui.core.text import one_line
from kimi_tui.render.viewport import Position
from kimi_tui.ui.screen import ChatScreen

_MAX_INDENT = 8


def reasoning(screen: ChatScreen) -> None:
    screen.show_panel(not screen.panel_open)
    workspace = screen.chat.workspace
    workspace.picks.set("panel", str(screen.panel_open), str(workspace.config.reasoning_panel))


def page_up(screen: ChatScreen) -> None:
    screen.transcript.view.scroll_pages(-1)


def page_down(screen: ChatScreen) -> None:
    screen.transcript.view.scroll_pages(1)


def top(screen: ChatScreen) -> None:
    screen.transcript.view.viewport.jump(Position(0))


def bottom(screen: ChatScreen) -> None:
    screen.transcript.view.show_end()


def reasoning_up(screen: ChatScreen) -> None:
    screen.transcript.panel.scroll_pages(-1)


def reasoning_down(screen: ChatScreen) -> None:
    screen.transcript.panel.scroll_pages(1)


def select_previous(screen: ChatScreen) -> None:
    screen.close_finder()
    screen.transcript.step_selection(-1)


def select_next(screen: ChatScreen) -> None:
    screen.close_finder()
    screen.transcript.step_selection(1)


def find(screen: ChatScreen, text: str) -> None:
    screen.open_finder(one_line(text))


def _tree_options(screen: ChatScreen) -> list[tuple[str, str, str]]:
    """Only a choice of versions indents, so that a long chat stays at the margin."""
    chat = screen.chat
    on_branch = {node.id for node in chat.tree.branch()}
    options = []

    def below(node_id: str | None, indent: str) -> list[tuple[Node, str, str]]:
        children = chat.tree.children(node_id)
        if len(children) < 2:
            return [(child, indent, indent) for child in children]
        indent = indent[-2 * _MAX_INDENT :]
        marks = [("├ ", "│ ")] * (len(children) - 1) + [("└ ", "  ")]
        return [(c, indent + a, indent + b) for c, (a, b) in zip(children, marks, strict=True)]

    pending = below(None, "")[::-1]
    while pending:
        node, lead, indent = pending.pop()
        pending += below(node.id, indent)[::-1]
        message = node.message
        calls = ", ".join(call.function.name for call in message.tool_calls)
        text = one_line(message.content.strip() or calls or "(no text)", 42)
        who = {"user": "You", "assistant": "Kimi"}.get(node.role, node.role)
        label = f"{'●' if node.id in on_branch else '○'} {lead}{who}: {text}"
        prefix = node.reply.prefix if node.reply else None
        if node.role != "tool":
            options.append((node.id, label, f"{prefix.model} {prefix.effort}" if prefix else ""))
    return options


async def tree(screen: ChatScreen) -> None:
    from kimi_tui.ui.dialogs.picker import Picker

    chat, transcript = screen.chat, screen.transcript
    if not chat.tree.nodes:
        raise KimiError("There are no messages yet.")
    here = transcript.selected.node.id if transcript.selected else chat.tree.head
    picker = Picker("Branches (● is the current one)", _tree_options(screen), here)
    if node_id := await picker.ask(screen):
        if node_id not in transcript.messages:
            screen.turns.check_idle()
            screen.switch_to(chat.tree.nodes[node_id])
        transcript.select(transcript.messages[node_id])
        screen.redraw()
