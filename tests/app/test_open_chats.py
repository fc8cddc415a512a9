"""Several chats at once, with no screen."""

import json
import subprocess
import sys
import threading

import pytest

from kimi_tui.attach.content import paste_upload
from kimi_tui.chat.run.events import Decision
from kimi_tui.core.errors import KimiError
from tests.support.driving import asked, branch_of, open_chats, send, settled, until
from tests.support.held import Held, last_text
from tests.support.home import tool
from tests.support.server import KEY, Raw, Say, call, delta, error


def test_the_controller_needs_no_textual():
    code = "import sys, kimi_tui.app.open_chats; assert 'textual' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


async def test_a_chat_that_is_left_goes_on_with_its_tools_and_its_queue(server, home):
    home.configure(tool("t", "print('ran')", "trusted = true"))
    go_on = threading.Event()
    calling = Say("", calls=(call("t", {}),)).response(stream=True).pieces
    server.will(Raw([delta(reasoning_content="hm"), go_on, *calling]))
    server.default = lambda body: Say(f"re {last_text(body).strip()}")
    async with open_chats() as chats:
        first = chats.shown
        send(first, "one")
        await until(lambda: first.jobs.live)
        send(first, "queued")
        second = chats.new()
        await asked(second, "other")
        assert [chats.state(c) for c in chats.all] == ["running", "idle"]
        go_on.set()
        await settled(first)
        assert branch_of(first) == ["one", "", "ran\n", "re ran", "queued", "re queued"]
        assert (branch_of(second), chats.state(first)) == (["other", "re other"], "unread")
        third = chats.new()
        assert chats.all == [first, third], "the idle one closed, and the unread one did not"
        chats.show(first)
        assert (chats.state(first), chats.spent().requests) == ("idle", 4)
        assert chats.resume(first.chat.session.id) is first


async def test_a_hidden_chat_waits_for_its_approval_and_says_when_it_fails(server, home):
    home.configure(tool("t", "print('ran')"))
    server.will(Say("", calls=(call("t", {}),)), error(402))
    async with open_chats() as chats:
        first = chats.shown
        send(first, "go")
        chats.new()
        await until(lambda: chats.state(first) == "asking")
        assert chats.shown.questions.first is None
        first.questions.first.answer.set_result(Decision("once"))
        await settled(first)
        assert (chats.state(first), first.jobs.error.kind) == ("failed", "balance")


async def test_each_chat_keeps_its_own_settings_and_a_run_those_it_began_with(server, home):
    go_on = threading.Event()
    calling = Say("", calls=(call("nope", {}),)).response(stream=True).pieces
    server.will(Raw([delta(content="a"), go_on, *calling]))
    async with open_chats() as chats:
        first = chats.shown
        send(first, "one")
        await until(lambda: first.jobs.live)
        first.change(effort="low", system="later")
        assert chats.new().chat.settings.system == ""
        go_on.set()
        await settled(first)
    assert [(r["reasoning_effort"], r["messages"][0]["role"]) for r in server.requests] == [
        ("max", "user")
    ] * 2


async def test_a_fork_leaves_out_the_reply_that_is_still_running(server):
    server.will((held := Held()).reply())
    async with open_chats() as chats:
        first = chats.shown
        send(first, "one")
        await until(lambda: first.jobs.live)
        assert branch_of(chats.fork(first.chat.tree.branch()[-1])) == ["one"]
        held.set()
        await settled(first)
        assert branch_of(first) == ["one", "start end"]


async def test_an_aside_starts_with_the_same_bytes_and_stays_apart(server):
    server.flavour = "moonshot"
    server.will(Say("first answer"), (held := Held()).reply())
    async with open_chats("--provider", "moonshot", "-s", "Be brief.") as chats:
        main = chats.shown
        await asked(main, "one")
        send(main, "two")
        await until(lambda: main.jobs.live)
        aside = chats.aside("why?")
        await settled(aside)
        held.set()
        await settled(main)
        await asked(main, "three")
        assert chats.all == [main, aside]
        aside_id = aside.chat.session.id
    running, side = (raw for _, _, raw in server.seen[1:3])
    assert side == running.replace(b'"two"', b'"why?"')
    assert "why?" not in json.dumps(server.requests[-1])
    async with open_chats("--provider", "moonshot", "-r", aside_id) as chats:
        await asked(chats.shown, "and then?")
    assert len({request["prompt_cache_key"] for request in server.requests}) == 1


async def test_an_aside_with_no_finished_answer_has_no_history(server):
    server.will((held := Held()).reply())
    async with open_chats() as chats:
        send(chats.shown, "one")
        await until(lambda: chats.shown.jobs.live)
        await settled(chats.aside("why?"))
        held.set()
    assert server.messages == [{"role": "user", "content": "why?"}]


async def test_closing_a_running_chat_keeps_what_came_and_what_was_queued(server):
    server.will((held := Held()).reply("so far"))
    async with open_chats() as chats:
        first = chats.shown
        send(first, "one")
        await until(lambda: first.jobs.live)
        send(first, "queued")
        await chats.close(first)
        held.set()
        assert branch_of(chats.shown) == []
        again = chats.resume(first.chat.session.id)
        assert (branch_of(again), again.draft.text) == (["one", "so far"], "queued")


async def test_an_aside_takes_the_chips_and_no_command_stores_a_key(server, home):
    async with open_chats() as chats:
        main = chats.shown
        await asked(main, "one")
        main.rename(f"about {KEY}")
        for refused in (lambda: chats.aside(KEY), lambda: main.change(system=KEY)):
            with pytest.raises(KimiError, match="API key"):
                refused()
        main.draft.attach([paste_upload("the log")])
        await settled(chats.aside("explain"))
        assert (server.messages[-1]["content"], main.draft.uploads) == ("explain\n\nthe log", ())
    assert KEY not in home.stored_text()
