"""A turn: request, answer the calls, and request again until the answer comes."""

import asyncio
import itertools

from kimi_tui.chat import history
from kimi_tui.chat.calls import Calls
from kimi_tui.chat.conversation import Chat
from kimi_tui.chat.events import Frontend, Waiting
from kimi_tui.chat.exchange import Exchange
from kimi_tui.chat.outlook import outlook
from kimi_tui.chat.request import Setup
from kimi_tui.core.errors import ApiError, KimiError, UsageError
from kimi_tui.core.messages import Node, Reply
from kimi_tui.core.schema import reply_fault
from kimi_tui.core.usage import Bill, total

_REFUSALS = {
    "filter": "the content filter refused it",
    "too_long": "it was too long",
    "too_large": "it was too large",
}


def shortfall(node: Node) -> str:
    """Why an assistant message is not a whole answer, or nothing."""
    reply, message = node.reply, node.message
    if reply is None:
        return ""
    if reply.status != "complete":
        cut_off = {"stopped": "Stopped.", "interrupted": "Interrupted: the program ended here."}
        return cut_off.get(reply.status, reply.problem)
    if reply.finish_reason == "length":
        if message.content.strip():
            return "The reply was cut at the output limit."
        return "The reasoning used up the output limit, and no answer came."
    if reply.finish_reason not in ("stop", "tool_calls"):
        return f"The reply ended abnormally ({reply.finish_reason})."
    if not message.content.strip() and not history.whole_calls(node):
        if message.reasoning_content:
            return "The model reasoned but gave no answer."
        return "The reply is empty."
    return ""


def preflight(chat: Chat) -> None:
    """Raises for what would fail before any request, so that the prompt can stay a draft."""
    chat.check_writable()
    setup = chat.setup
    chat.workspace.check(setup.provider)
    if not setup.model.name:
        raise UsageError(f"No model is chosen for {setup.provider.label}: use --model or /model.")
    if not chat.workspace.toolbox.loading:
        chat.tool_choice = setup.check_choice(chat.tool_choice)


class Turn:
    """Cancel `run` to stop. `replies` and `error` hold the outcome however it ends."""

    def __init__(self, chat: Chat, frontend: Frontend, *, stream: bool = True) -> None:
        self.replies: list[Node] = []
        self.error: KimiError | None = None
        self.invalid = ""
        self._chat = chat
        self._frontend = frontend
        self._stream = stream and chat.workspace.config.stream

    @property
    def bill(self) -> Bill:
        return total(node.reply.bill for node in self.replies if node.reply)

    async def run(self, after: Node) -> None:
        """Ask for what follows `after`. If something already does, this makes another version."""
        chat, tree = self._chat, self._chat.tree
        before, chat.failed_from = tree.head, None
        is_new = not tree.children(after.id)
        refused = []
        for node in tree.ancestry(after.id):
            refused += [(node, node.omitted)] if node.omitted else []
            if node.role == "user":
                break
        for node, _ in refused:
            chat.mark(node, "")
        tree.move(after.id)
        try:
            await self._rounds()
        except KimiError as error:
            self.error = error
            # A failed attempt at another version added nothing that could be at fault.
            if isinstance(error, ApiError) and error.would_recur and (is_new or self.replies):
                self._leave_out(_REFUSALS.get(error.kind, "the server refused it"))
        finally:
            if not self.replies:
                for node, reason in refused:
                    chat.mark(node, node.omitted or reason)
                tree.move(before)
                chat.failed_from = after

    def _leave_out(self, reason: str) -> None:
        """Keep what was refused out of later requests, without touching other versions.

        Earlier prompts that never got a reply go too: any of them may be the cause.
        """
        tree, in_turn = self._chat.tree, True
        for node in tree.ancestry(tree.head):
            if not in_turn and (node.role != "user" or len(tree.children(node.id)) > 1):
                return
            others = (n for n in tree.children(node.parent) if n is not node and not n.omitted)
            if node.role == "user" or (node.role == "assistant" and any(others)):
                self._chat.mark(node, node.omitted or reason)
                if node.role != "user" or self.replies:
                    return
                in_turn = False

    async def _rounds(self) -> None:
        chat, frontend = self._chat, self._frontend
        await chat.workspace.toolbox.settle()
        preflight(chat)
        setup = chat.setup
        choice = setup.check_choice(chat.tool_choice)
        for rounds in itertools.count(1):
            node = await self._request(setup, choice)
            choice = "none" if choice == "none" else "auto"
            if not history.whole_calls(node):
                return await self._validate(node, setup)
            await Calls(chat, setup, frontend, node).answer()
            if rounds % chat.workspace.config.max_rounds == 0 and not await frontend.go_on(rounds):
                raise KimiError(
                    f"Paused after {rounds} rounds of tool calls. "
                    "/retry in the chat goes on; `max_rounds` in the config sets the limit."
                )
        return None

    async def _request(self, setup: Setup, choice: str) -> Node:
        chat, emit = self._chat, self._frontend.emit
        emit(Waiting("waiting"))
        client = await chat.workspace.client(setup.provider)
        path = chat.tree.branch()
        summary = chat.tree.summary_for(path)
        messages = await asyncio.to_thread(
            history.request_messages,
            path,
            summary,
            setup.settings.system,
            chat.workspace.library.blobs.get,
        )
        if all(message["role"] == "system" for message in messages):
            raise KimiError("There is nothing to reply to. Send a message.")
        body = setup.body(messages, chat.session.id, stream=self._stream, choice=choice)
        expected = outlook(chat, setup)
        reply = Reply("interrupted", expected.prefix, expected.ttl(), expected.usage())
        reply.structured = setup.settings.response_format is not None
        exchange = Exchange(chat, setup, reply, emit)
        try:
            return await exchange.run(client, body)
        finally:
            if exchange.node:
                self.replies.append(exchange.node)

    async def _validate(self, node: Node, setup: Setup) -> None:
        wanted = setup.settings.response_format
        if wanted and node.reply and not shortfall(node):
            self.invalid = await asyncio.to_thread(reply_fault, node.message.content, wanted)
            if self.invalid:
                node.reply.problem = self.invalid
                self._chat.write(node)
