"""No sequence of events leaves a history that the service refuses."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path

import msgspec
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from kimi_tui.chat import compaction, history
from kimi_tui.chat.run import events
from kimi_tui.chat.workspace import Workspace
from kimi_tui.core.attachments import Prompt
from kimi_tui.core.errors import KimiError
from kimi_tui.transfer.export import export
from kimi_tui.transfer.importer import import_file
from tests.support.driving import answer, chatting, say, until
from tests.support.home import tool
from tests.support.server import DROP, HANG, Raw, Say, Server, call, delta, error

HALF_CALL = delta(tool_calls=[{"index": 0, **call("slow", '{"a": ')}])
ANSWERS = {
    "text": Say(),
    "no reasoning": Say(reasoning=""),
    "only reasoning": Say(content=""),
    "blank": Say(content=" \n", reasoning=""),
    "length": Say(finish="length", calls=(call("slow", '{"a'),)),
    "unknown tool": Say("", calls=(call("nope", {}),)),
    "broken arguments": Say(" ", "", (call("slow", "{oops"), call("nope", "", "call_0_2"))),
    "repeated ids": Say("Two.", calls=(call("nope", {}), call("nope", "[]"), call("", {}, ""))),
    "search": Say("", calls=(call("$web_search", "", type="builtin_function"),)),
    "dropped": Raw([delta(content="so far"), HALF_CALL, DROP]),
    "surrogate": Say("\ud83d", "\udc00"),
    "filter": error(400, code="content_filter"),
    "too long": error(400, "exceeded model token limit"),
    "too large": error(413),
    "key": error(401),
    "balance": error(402),
    "overloaded": error(503, headers={"Retry-After": "9999"}),
}
STOPS = {
    "in reasoning": (Raw([delta(reasoning_content="hm"), HANG]), events.Text),
    "in the answer": (Raw([delta(content="well"), HANG]), events.Text),
    "in a call": (Raw([HALF_CALL + delta(reasoning_content="."), HANG]), events.Text),
    "in a tool": (Say("", calls=(call("slow", {}), call("slow", {}))), events.CallChanged),
}
SCRIPTS = st.lists(st.sampled_from(sorted(ANSWERS)), max_size=2)


class Life(RuleBasedStateMachine):
    def __init__(self, servers, home):
        super().__init__()
        home.clear_data()
        self.servers, self.runner, self.count = servers, asyncio.Runner(), 0
        self.workspace = Workspace()
        self.chat = self.workspace.new_chat({})

    @property
    def server(self):
        return self.servers[self.chat.settings.provider]

    def prompt(self, instead_of=None):
        self.count += 1
        parent = instead_of.parent if instead_of else self.chat.tree.head
        return self.chat.submit(Prompt(f"<prompt {self.count}>"), parent, is_edit=bool(instead_of))

    def turn(self, node, script=()):
        self.server.script.clear()
        self.server.will(*(ANSWERS[name] for name in script))
        self.chat.workspace = self.workspace
        turn = self.runner.run(answer(self.chat, node))
        assert not self.server.refused
        return turn

    def some(self, data, role=None):
        nodes = [n for n in self.chat.tree.nodes.values() if n.role != "summary"]
        nodes = [node for node in nodes if role in (None, node.role)]
        return nodes[data.draw(st.integers(0, len(nodes) - 1))]

    def reopen(self, session_id):
        self.chat = self.workspace.resume_chat(session_id, {})

    def next_request(self):
        path = self.chat.tree.branch()
        summary = self.chat.tree.summary_for(path)
        return msgspec.json.encode(history.request_messages(path, summary, "", lambda _: None))

    @rule(script=SCRIPTS)
    def send(self, script):
        node = self.prompt()
        before = self.next_request()
        turn = self.turn(node, script)
        if getattr(turn.error, "kind", "") in ("filter", "too_long", "too_large"):
            self.turn(self.prompt())
            assert node.message.content not in json.dumps(self.server.messages)
        else:
            assert self.next_request().startswith(before[:-1]), "the cached prefix changed"

    @rule(where=st.sampled_from(sorted(STOPS)))
    def stop(self, where):
        response, signal = STOPS[where]
        self.server.script.clear()
        self.server.will(response)

        async def run():
            seen = []
            task = asyncio.create_task(answer(self.chat, self.prompt(), seen))
            await until(lambda: task.done() or any(isinstance(e, signal) for e in seen))
            task.cancel()
            await asyncio.wait([task])

        self.runner.run(run())

    @precondition(lambda self: self.chat.tree.nodes)
    @rule(data=st.data(), script=SCRIPTS, how=st.sampled_from(["edit", "regenerate", "retry"]))
    def again(self, data, script, how):
        node = self.chat.retry_point() if how == "retry" else self.some(data, "user")
        self.turn(self.prompt(instead_of=node) if how == "edit" else node, script)

    @precondition(lambda self: self.chat.tree.nodes)
    @rule(data=st.data(), fork=st.booleans())
    def branch(self, data, fork):
        node = self.some(data)
        self.chat.switch_to(node)
        if fork:
            self.chat.close()
            self.chat = self.workspace.fork(self.chat, node.id)

    @rule(undo=st.booleans())
    def compact(self, undo):
        self.server.script.clear()
        with suppress(KimiError):
            if undo:
                return compaction.undo(self.chat)
            self.runner.run(
                compaction.run(
                    self.chat, self.workspace.gate, compaction.plan(self.chat), lambda _: None
                )
            )
        return None

    @rule(
        provider=st.sampled_from(["evolink", "moonshot", "local"]),
        model=st.sampled_from(["kimi-k3", "kimi-k3.1-pro"]),
        search=st.booleans(),
    )
    def change(self, provider, model, search):
        self.chat.change(
            provider=provider, model=model, search=search, effort="low", cache_ttl="1h"
        )

    @precondition(lambda self: self.chat.tree.nodes)
    @rule(bare=st.booleans())
    def export_and_import(self, bare):
        document = json.loads(export(self.chat, "json"))
        Path("chat.json").write_text(json.dumps(document["messages"] if bare else document))
        before = self.next_request()
        self.chat.close()
        self.reopen(import_file(self.workspace, Path("chat.json"))[0][0])
        assert bare or self.next_request() == before

    @precondition(lambda self: self.chat.tree.nodes)
    @rule(lost=st.sampled_from([0, 0, 30, 400, 900]))
    def crash_and_resume(self, lost):
        before, path = self.next_request(), self.chat.session.journal.path
        self.chat.close()
        data = path.read_bytes()
        path.write_bytes(data[: max(0, len(data) - lost)])
        self.reopen(self.chat.session.id)
        assert lost or self.next_request() == before

    def teardown(self):
        try:
            assert self.turn(self.prompt()).error is None
        finally:
            self.chat.close()
            self.runner.run(self.workspace.close())
            self.runner.close()


def test_no_history_is_ever_refused(home, monkeypatch):
    with Server("evolink", "") as a, Server("moonshot", "") as b, Server("local", "") as c:
        servers = {server.flavour: server for server in (a, b, c)}
        tables = [
            f'[providers.{n}]\nbase_url = "{s.url}"\nmodels = ["m"]\n' for n, s in servers.items()
        ]
        home.configure("".join(tables) + tool("slow", "import time; time.sleep(60)"))
        monkeypatch.setenv("EVOLINK_API_KEY", "k")
        monkeypatch.setenv("MOONSHOT_API_KEY", "k")
        run_state_machine_as_test(
            lambda: Life(servers, home), settings=settings(max_examples=40, stateful_step_count=20)
        )


async def test_after_a_restart_replies_go_back_as_received(server):
    first = call("get_weather", '{"city":  "Paris"}', "get_weather_0")
    server.will(Say("", "think\u2028\x1b", (first,)), Say("Mild. ", ""))
    server.will(Say("Again.", "", (first, call("x", "{bad", "b"))), Say(content=""))
    async with chatting() as chat:
        await say(chat, "one")
        await say(chat, "two")
    async with chatting("-c") as chat:
        await say(chat, "three")

    def result(call_id, name):
        content = f"Error: unknown tool {name}."
        return {"role": "tool", "tool_call_id": call_id, "name": name, "content": content}

    assert server.messages == [
        {"role": "user", "content": "one"},
        {"role": "assistant", "reasoning_content": "think\u2028\x1b", "tool_calls": [first]},
        result("get_weather_0", "get_weather"),
        {"role": "assistant", "content": "Mild. ", "reasoning_content": ""},
        {"role": "user", "content": "two"},
        {
            "role": "assistant",
            "content": "Again.",
            "reasoning_content": "",
            "tool_calls": [first | {"id": "get_weather_0_2"}, call("x", "{}", "b")],
        },
        result("get_weather_0_2", "get_weather"),
        result("b", "x"),
        {"role": "user", "content": "three"},
    ]


async def test_a_refused_regeneration_leaves_the_answered_turn_alone(server):
    async with chatting() as chat:
        await say(chat, "one")
        server.will(error(400, code="content_filter"))
        await answer(chat, chat.tree.branch()[0])
        await say(chat, "two")
    assert [message["content"] for message in server.messages] == ["one", "Hello there.", "two"]


async def test_a_refused_prompt_cannot_slip_back_in(server):
    def judge(body):
        return error(400, code="content_filter") if "bad" in str(body["messages"]) else Say()

    server.default = judge
    async with chatting() as chat:
        server.will(error(402))
        await say(chat, "bad, but never judged")
        await say(chat, "innocent")
        await say(chat, "bad again")
        server.will(error(402))
        await answer(chat, chat.retry_point())
        assert (await say(chat, "fine")).error is None


async def test_a_prompt_sent_again_after_an_error_is_there_once(server):
    server.will(error(402))
    async with chatting() as chat:
        await say(chat, "one")
        await say(chat, "one")
    assert server.messages == [{"role": "user", "content": "one"}]
