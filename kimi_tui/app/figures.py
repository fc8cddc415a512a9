"""The figures that take a walk over a chat. They change with it, never with a key or a frame."""

from msgspec import Struct
from msgspec.structs import replace

from kimi_tui.app import gate
from kimi_tui.app.controller import ChatController
from kimi_tui.chat.bills import last_turn
from kimi_tui.chat.forecast import Forecast
from kimi_tui.core.usage import Bill, Usage


class ChatFigures(Struct, frozen=True):
    """`forecast` is for the chat's own settings, and `quote` for what the next send would be.

    `exposure` warns if the key would cross the network unencrypted.
    """

    forecast: Forecast
    quote: gate.Quote
    turn: Bill
    last: Usage | None
    session: Bill
    exposure: str

    def quote_with(self, draft_tokens: int) -> gate.Quote:
        return replace(self.quote, prompt_tokens=draft_tokens)


def figures_of(controller: ChatController) -> ChatFigures:
    chat, edited = controller.chat, controller.draft.editing
    # A reply that is still arriving has no figures yet, so the last ones stay.
    finished = controller.last_finished()
    turn, node = last_turn(chat.tree.path(finished.id if finished else None))
    after = edited.parent if edited else chat.tree.head
    own = quote = gate.quote(chat, (), after, edited)
    if controller.variants:
        if not controller.draft.prompt and finished and (asked := chat.prompt_of(finished)):
            after = asked.id  # an empty box compares the last prompt
        variants = [variant.over(chat.settings) for variant in controller.variants]
        quote = gate.quote(chat, variants, after, edited)
    exposures = (chat.workspace.exposure(spec.provider) for spec in quote.specs)
    last = node.reply.usage if node and node.reply else None
    return ChatFigures(
        own.forecasts[0], quote, turn, last, chat.bill(), next(filter(None, exposures), "")
    )
