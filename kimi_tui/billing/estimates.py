"""Statistics from earlier replies: how long replies are, and how far token estimates are off."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from kimi_tui.billing.ledger import LedgerEntry

ENOUGH = 5  # replies needed before a usual length is given
_REMEMBERED = 50
_UNKNOWN_LENGTH = 32_000
_LEAST_LENGTH = 4_000
_SMALLEST_SAMPLE = 200  # tokens; in less, the message's own framing would weigh too much
_PLAUSIBLE = (0.4, 4.0)


class ReplyStatistics(Struct, frozen=True):
    """Statistics on one model's recent replies.

    `lengths` has, for each effort, the output tokens of each turn with its tool rounds summed,
    shortest first. `is_charged` says whether any reply had a cost, which tells a model whose server
    reports costs from one with no price at all.
    """

    lengths: dict[str, list[int]] = {}
    is_charged: bool = False

    def usual_length(self, effort: str) -> int | None:
        lengths = self.lengths.get(effort, [])
        return lengths[len(lengths) // 2] if len(lengths) >= ENOUGH else None

    def long_length(self, effort: str) -> int:
        """A generous length in tokens, to assume for a reply that is still running."""
        lengths = self.lengths.get(effort, [])
        return max([*lengths, _LEAST_LENGTH if len(lengths) >= ENOUGH else _UNKNOWN_LENGTH])


def statistics_of(recent: list[LedgerEntry]) -> ReplyStatistics:
    """Statistics from one model's recent ledger entries, which must be newest first."""
    turns: Counter[tuple[str, str]] = Counter()
    for entry in recent:
        turns[entry.effort, entry.turn] += entry.completion
    lengths: dict[str, list[int]] = {}
    for (effort, _), length in turns.items():
        lengths.setdefault(effort, []).append(length)
    return ReplyStatistics(
        {effort: sorted(newest[:_REMEMBERED]) for effort, newest in lengths.items()},
        any(entry.cost for entry in recent),
    )


def correction(pairs: Iterable[tuple[int, int]]) -> float:
    """The factor to multiply token estimates by, from (counted, estimated) pairs, newest first.

    A pair that is far off is ignored. It has another cause, such as reasoning that was not shown.
    """
    low, high = _PLAUSIBLE
    samples = [
        (counted, guessed)
        for counted, guessed in pairs
        if guessed >= _SMALLEST_SAMPLE and low <= counted / guessed <= high
    ][:_REMEMBERED]
    if not samples:
        return 1.0
    return sum(counted for counted, _ in samples) / sum(guessed for _, guessed in samples)
