"""A request that belongs to no run and leaves nothing in the history."""

from typing import Any

from kimi_tui.api.assembler import Assembler
from kimi_tui.chat.allowance import Allowance
from kimi_tui.chat.chat import Chat
from kimi_tui.chat.forecast import Forecast
from kimi_tui.chat.meter import Meter
from kimi_tui.core.messages import Reply


async def send_warming(chat: Chat, expected: Forecast, body: dict[str, Any]) -> Reply:
    """Send `body`, made from `expected.spec`, and give its `usage` and `cost`.

    It is in the ledger as "warming" and in `chat.bill()`, even if it fails or is cancelled.
    Raises OverBudget, unasked and unsent, if a budget has no room, and ApiError if it fails.
    Setting `chat.renewed` is left to the caller, who judges whether it was a hit.
    """
    meter = Meter(chat, "warming", expected, Allowance())
    answer = Assembler(meter.count, think_tags=not expected.spec.model.always_reasons)
    await meter.send(await chat.workspace.client(expected.spec.provider), body, answer)
    return meter.reply
