"""Keeping the cache warm, and what that would have cost."""

import time

from kimi_tui.app.controller import ChatController
from kimi_tui.chat import what_if as sums
from kimi_tui.chat.chat import Chat
from kimi_tui.core.catalog import TTL_SECONDS
from kimi_tui.core.figures import money, plural
from kimi_tui.render.model import Block, Span, line
from kimi_tui.ui.actions.settings import switched


def keep_warm(chat: ChatController, word: str) -> None:
    if switched(word, chat.warming.on and bool(chat.warming.status)):
        if entry := chat.warming.turn_on():
            said = (
                f"The cache is kept warm, for {money(entry.cost)} a renewal. That stops before "
                f"it passes the {money(entry.miss)} that a lapse costs, or after an idle hour."
            )
        else:
            said = (
                "The cache is kept warm from the next reply on. That stops before it costs more "
                "than a lapse, or after an idle hour."
            )
    else:
        chat.warming.turn_off()
        said = "The cache is left to lapse."
    chat.changed()
    chat.say(said)


def what_if(chat: Chat) -> list[Block]:
    """A part of the usage page; nothing until there is a pause to judge by."""
    result = sums.what_if(chat, time.time())
    if result is None:
        return []
    ways = [
        ("5m cache", result.five_minutes, "/cache-ttl 5m"),
        ("1h cache", result.one_hour, "/cache-ttl 1h"),
        ("5m, kept warm", result.warming, "/keep-warm"),
    ]
    offered = [(name, outcome, command) for name, outcome, command in ways if outcome]
    cheapest = min((outcome for _, outcome, _ in offered), key=lambda outcome: outcome.cost)
    width = max(len(money(outcome.cost)) for _, outcome, _ in offered)
    long = sum(pause >= TTL_SECONDS["5m"] for pause in result.pauses)
    counted = f"{long} of {plural(len(result.pauses), 'pause')} outlasted 5 minutes"
    rows = [line(Span("With your pauses   ", "bold"), Span(counted, "muted"), gap=True)]
    for name, outcome, command in offered:
        is_best = outcome is cheapest
        rows.append(
            line(
                Span(f"{name:<15}{money(outcome.cost):>{width}}  ", "success" if is_best else ""),
                Span(f"{_events(outcome):<24}", "muted"),
                Span(f"cheapest: {command}" if is_best else "", "success"),
            )
        )
    return rows


def _events(outcome: sums.Outcome) -> str:
    lapses = plural(outcome.lapses, "lapse") if outcome.lapses else "no lapse"
    return f"{lapses}, {plural(outcome.renewals, 'renewal')}" if outcome.renewals else lapses
