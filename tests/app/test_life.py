"""No order of drafts, sends, comparisons, stops and restarts loses a word or spoils a history."""

import asyncio
import itertools
from contextlib import suppress

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from kimi_tui.app.news import Bug
from kimi_tui.app.open_chats import OpenChats
from kimi_tui.attach.content import paste_upload
from kimi_tui.chat.names import Variant
from kimi_tui.chat.workspace import Workspace
from kimi_tui.cli import wiring
from kimi_tui.core.errors import KimiError
from tests.support.driving import asked
from tests.support.held import Held
from tests.support.server import Say, call, error

LOW, MAX = (Variant("evolink", "kimi-k3.1-pro", effort) for effort in ("low", "max"))


class Life(RuleBasedStateMachine):
    def __init__(self, server, home):
        super().__init__()
        home.clear_data()
        self.server, self.home, self.runner = server, home, asyncio.Runner()
        self.words, self.numbers, self.held, self.bugs = [], itertools.count(), [], []
        self.kinds = itertools.cycle(["held", "call", "held", "text", "held", "error", "text"])
        server.default = self.answer
        self.do(self.start)

    def answer(self, body):
        kind = next(self.kinds)
        if kind == "held":
            self.held.append(held := Held())
            return held.reply(body["reasoning_effort"])
        mine = Say("", calls=(call(f"for_{body['reasoning_effort']}", {}),))
        return {"call": mine, "text": Say(), "error": error(402)}[kind]

    def start(self):
        workspace = Workspace()
        self.chats = OpenChats(workspace, wiring.open_chat(workspace, {}, screen=True), {})
        self.chats.news.subscribe(
            lambda item: isinstance(getattr(item, "news", 0), Bug) and self.bugs.append(item)
        )

    def do(self, step):
        """On the loop, which then runs a little. What a user may not do now is only refused."""

        async def run():
            with suppress(KimiError):
                if asyncio.iscoroutine(later := step()):
                    await later
            await asyncio.sleep(0.01)

        self.runner.run(run())

    @property
    def chat(self):
        return self.chats.shown

    def some_node(self, number):
        nodes = list(self.chat.chat.tree.nodes.values())
        if not nodes:
            raise KimiError("There is none.")
        return nodes[number % len(nodes)]

    @rule(as_paste=st.booleans(), then_send=st.booleans(), compared=st.booleans())
    def write(self, as_paste, then_send, compared):
        word = f"<word {next(self.numbers)}>"
        self.words.append(word)
        draft = self.chat.draft
        self.do(lambda: draft.attach([paste_upload(word)]) if as_paste else draft.append(word))
        if then_send:
            self.do(lambda: self.chat.compare([LOW, MAX] if compared else []))
            self.do(self.chat.send)

    @rule()
    def let_a_reply_end(self):
        self.do(lambda: self.held and self.held.pop(0).set())

    @rule(what=st.sampled_from(["stop", "unqueue", "retry", "pick", "clear and undo", "send"]))
    def steer(self, what):
        chat = self.chat
        steps = {
            "stop": chat.jobs.stop,
            "unqueue": chat.unqueue,
            "retry": chat.retry,
            "pick": lambda: chat.pick(1),
            "clear and undo": lambda: chat.draft.clear() and chat.draft.undo_discard(),
            "send": chat.send,
        }
        self.do(steps[what])

    @rule(what=st.sampled_from(["read", "regenerate", "edit", "fork"]), number=st.integers(0, 30))
    def go_to_a_message(self, what, number):
        chat = self.chat
        steps = {"read": chat.switch_to, "regenerate": chat.regenerate, "edit": chat.edit}
        self.do(lambda: steps.get(what, self.chats.fork)(self.some_node(number)))

    @rule(what=st.sampled_from(["new", "next", "close", "aside"]))
    def change_chat(self, what):
        chats = self.chats
        steps = {
            "new": chats.new,
            "next": lambda: chats.step(1),
            "close": lambda: chats.close(chats.shown),
            "aside": lambda: chats.aside("why?"),
        }
        self.do(steps[what])

    @rule()
    def restart(self):
        last = self.chat.chat
        self.do(self.chats.close_all)
        self.do(self.start)
        if last.tree.nodes:
            self.do(lambda: self.chats.resume(last.session.id))

    @invariant()
    def every_word_would_outlive_a_kill(self):
        self.do(lambda: [controller.save() for controller in self.chats.all])
        stored = self.home.stored_text()
        assert [word for word in self.words if word not in stored] == []
        assert (self.server.refused, self.bugs) == ([], [])

    @invariant()
    def every_tool_result_is_under_its_own_call(self):
        for tree in (controller.chat.tree for controller in self.chats.all):
            for node in (node for node in tree.nodes.values() if node.role == "tool"):
                [made] = tree.nodes[node.parent].message.tool_calls
                assert made.function.name == node.message.name

    def teardown(self):
        self.server.default = Say()
        for held in self.held:
            held.set()

        async def every_chat_goes_on():
            for controller in self.chats.all:
                await controller.jobs.stop_and_wait()
                await asked(controller, "last")
                assert controller.jobs.error is None

        try:
            self.runner.run(every_chat_goes_on())
        finally:
            self.runner.run(self.chats.close_all())
            self.runner.close()


def test_no_word_is_lost(server, home):
    limits = settings(max_examples=15, stateful_step_count=25, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Life(server, home), settings=limits)
