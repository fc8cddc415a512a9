"""What was spent by turn in one chat."""

from msgspec import Struct

from kimi_tui.chat.chat import Chat
from kimi_tui.core.messages import Node
from kimi_tui.core.usage import Bill


class TurnBill(Struct):
    """`number` counts prompts from the start of the turn's own branch; 0 is a compaction."""

    number: int
    on_branch: bool
    first_token_seconds: float | None
    bill: Bill


def by_turn(chat: Chat) -> list[TurnBill]:
    on_branch = {node.id for node in chat.tree.branch()}
    numbers: dict[str | None, int] = {None: 0}
    rows: list[TurnBill] = []
    row_of: dict[str | None, TurnBill] = {}
    for node in chat.tree.nodes.values():
        numbers[node.id] = numbers[node.parent] + (node.role == "user")
        row = row_of.get(node.parent) if node.role in ("assistant", "tool") else None
        if node.reply:
            current = node.id in on_branch or (node.role == "summary" and not node.omitted)
            if row is None or row.on_branch != current:
                number = 0 if node.role == "summary" else numbers[node.id]
                row = TurnBill(number, current, node.reply.first_token_seconds, Bill())
                rows.append(row)
            row.bill += node.reply.bill
        if row:
            row_of[node.id] = row
    return rows


def last_turn(path: list[Node]) -> list[Node]:
    """The replies of the branch's last answered turn, the last first."""
    replies: list[Node] = []
    for node in reversed(path):
        if node.role == "user" and replies:
            break
        if node.reply:
            replies.append(node)
    return replies
