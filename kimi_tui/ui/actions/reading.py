"""Moving about in the chat."""

from collections.abc import Iterable

from kimi_tui.chat.chat import Chat
from kimi_tui.core.errors import KimiError
from kimi_tui.core.language import local, phrase, tr
from kimi_tui.core.messages import Node
from kimi_tui.core.text import one_line
from kimi_tui.render.layout.viewport import Position
from kimi_tui.ui.dialogs.host import Dialogs
from kimi_tui.ui.pane.pane import Pane
from kimi_tui.ui.widgets.rows import RowView

_MAX_INDENT = 8


def scroll(views: Iterable[RowView], pages: int) -> None:
    for view in views:
        view.scroll_pages(pages)


def to_start(views: Iterable[RowView]) -> None:
    for view in views:
        view.viewport.jump(Position(0))
        view.redraw()


def to_end(views: Iterable[RowView]) -> None:
    for view in views:
        view.show_end()


def find(pane: Pane, text: str) -> None:
    pane.find(one_line(text))


def _tree_options(chat: Chat) -> list[tuple[str, str, str]]:
    """The chat's tree as options for a picker.

    Rows are indented only where a message has several versions, so a long chat stays at the margin.
    """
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
        text = one_line(message.content.strip() or calls or tr("(no text)"), 42)
        prefix = node.reply.prefix if node.reply else None
        roles = {"user": tr("You"), "assistant": tr("Assistant")}
        who = local(prefix.speaker) if prefix else roles.get(node.role, tr("System"))
        label = f"{'●' if node.id in on_branch else '○'} {lead}{who}: {text}"
        if node.role != "tool":
            options.append((node.id, label, f"{prefix.model} {prefix.effort}" if prefix else ""))
    return options


async def tree(pane: Pane, dialogs: Dialogs) -> None:
    chat, selected = pane.controller.chat, pane.transcript.selected
    if not chat.tree.nodes:
        raise KimiError(phrase("There are no messages yet."))
    here = selected.node.id if selected else chat.tree.head
    if node_id := await dialogs.pick(
        tr("Branches (● is the current one)"), _tree_options(chat), here
    ):
        if node_id not in pane.transcript.messages:
            pane.controller.switch_to(chat.tree.nodes[node_id])
        pane.select(pane.transcript.messages[node_id])
