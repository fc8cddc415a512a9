"""The figures that take a walk over a chat. They change with it, never with a key or a frame."""

from collections.abc import Container, Iterable

from msgspec import Struct
from msgspec.structs import replace

from kimi_tui.app.controller import ChatController
from kimi_tui.billing.accounts import Accounts
from kimi_tui.chat.cost import quotes
from kimi_tui.chat.cost.forecast import Forecast
from kimi_tui.chat.cost.report import last_turn
from kimi_tui.core.messages import Node, Reply, bill_of
from kimi_tui.core.usage import Bill, Usage, total


class Tally(Struct, frozen=True):
    """A sum that counts up: what is settled, and the replies whose cost is still growing."""

    settled: Bill
    arriving: tuple[Reply, ...]

    @classmethod
    def of(cls, nodes: Iterable[Node], live: Container[str], more: Bill) -> "Tally":
        replies = [(node.id in live, node.reply) for node in nodes if node.reply]
        settled = total(reply.bill for is_live, reply in replies if not is_live)
        return cls(settled + more, tuple(reply for is_live, reply in replies if is_live))

    @property
    def now(self) -> float | None:
        return total([self.settled, *(reply.bill for reply in self.arriving)]).cost


class ChatSums(Struct, frozen=True):
    """`forecast` is for the chat's own settings, and `quote` for what the next send would be.

    `exposure` warns if the key would cross the network unencrypted.
    """

    forecast: Forecast
    quote: quotes.Quote
    turn: Bill
    last: Usage | None
    exposure: str
    turn_cost: Tally
    chat_cost: Tally

    def quote_with(self, draft_tokens: int, accounts: Accounts) -> quotes.Quote:
        """The ledger is read in the background, so its statistics may be newer than these."""
        forecasts = tuple(
            replace(expected, statistics=accounts.statistics(expected.spec.model.name))
            for expected in self.quote.forecasts
        )
        return quotes.Quote(forecasts, draft_tokens)


def sums_of(controller: ChatController) -> ChatSums:
    chat, edited = controller.chat, controller.draft.editing
    # A reply that is still arriving has no counts yet, so the last ones stay.
    finished = controller.last_finished()
    answered = last_turn(chat.tree.path(finished.id if finished else None))
    turn = bill_of(answered)
    after = edited.parent if edited else chat.tree.head
    own = quote = quotes.quote(chat, (), after, edited)
    if controller.variants:
        if not controller.draft.prompt and finished and (asked := chat.prompt_of(finished)):
            after = asked.id  # an empty box compares the last prompt
        variants = [variant.over(chat.settings) for variant in controller.variants]
        quote = quotes.quote(chat, variants, after, edited)
    exposures = (chat.providers.exposure(spec.provider) for spec in quote.specs)
    last = answered[0].reply.usage if answered and answered[0].reply else None
    live = controller.jobs.live
    return ChatSums(
        own.forecasts[0],
        quote,
        turn,
        last,
        next(filter(None, exposures), ""),
        Tally.of(last_turn(chat.tree.branch()), live, Bill()),
        Tally.of(chat.tree.nodes.values(), live, chat.warmed),
    )
