"""The strip, comparisons and side questions on the screen, and keys that come in a burst."""

import pytest

from tests.support.driving import branch_of, on_screen
from tests.support.held import Held, by_effort
from tests.support.home import run_json, tool
from tests.support.server import Raw, Say, call, delta, error

LONG = "\n\n".join(f"Paragraph {n}" for n in range(80))


async def test_the_strip_shows_each_chats_state_and_takes_clicks(server):
    server.will((held := Held()).reply(LONG), Raw([fail := Held(), b""]))
    async with on_screen(size=(80, 24)) as user:
        await user.enter("first")
        await user.sees("Paragraph 79")
        await user.press("pageup", *"my draft")
        top = user.rows[2]
        await user.press("ctrl+n", *"second", "enter", "ctrl+n", *"third")
        await user.sees("1 first ◐ 0:", "2 second ◐ 0:", "3 New chat", "❯ third")
        held.set()
        await user.sees("1 first ● done", "Chat 1, “first”, has its reply")
        fail.set()
        await user.sees("2 second ✗ failed")
        await user.click("1 first")
        await user.sees("❯ my draft")
        assert (user.rows[2], "● done" in user.text) == (top, False)
        await user.press("alt+p")
        await user.sees("❯ third")
        await user.press("alt+w", "alt+w")
        await user.misses("2 second")
        assert branch_of(user.controller)[0] == "first"


async def test_a_hidden_chats_approval_never_takes_the_keyboard(server, home):
    home.configure(tool("t", "print('ran')"))
    calling = Say("", calls=(call("t", {}),)).response(stream=True).pieces
    server.will(Raw([delta(reasoning_content="hm"), held := Held(), *calling]))
    async with on_screen() as user:
        await user.press(*"go", "enter", "ctrl+n")
        held.set()
        await user.sees("? needs you")
        await user.type("still typing")
        assert (user.app.screen, user.composer.text) == (user.window, "still typing")
        await user.press("ctrl+o")
        await user.sees("Run t?")
        await user.press("ctrl+o", "!")
        await user.sees("? needs you", "❯ still typing!")
        await user.press("ctrl+o")
        await user.choose(0)
        await user.sees("✓ done", "Hello there.")


async def test_closing_or_quitting_over_a_running_reply_asks(server):
    server.will((held := Held()).reply())
    async with on_screen() as user:
        await user.enter("first")
        await user.sees("start")
        await user.enter("/close")
        await user.sees("Close and stop the reply?")
        await user.press("escape", "ctrl+n", "ctrl+q")
        await user.sees("Quit and stop the replies?", "◐ first")
        await user.press("escape")
        assert user.chats.all[0].jobs.busy
        await user.press("ctrl+q", "ctrl+q")
        await user.until(lambda: user.app.return_code == 0)
    held.set()


@pytest.mark.parametrize("size", [(140, 40), (80, 24), (50, 16)])
async def test_a_comparison_is_read_stopped_and_picked(server, size):
    held = Held()
    thinking = Raw([delta(reasoning_content="deep thought"), held])
    server.default = by_effort(low=Say("quick answer", "brief thought"), max=thinking)
    async with on_screen(size=size) as user:
        await user.enter("/compare max, low")
        await user.sees("Compare k3.1-pro · max")
        await user.enter("why?")
        await user.sees("❯ 1 k3.1-pro · max", "2 k3.1-pro · low", "deep thought", "cost $0.0025")
        await user.press("tab")
        await user.sees("❯ 2 k3.1-pro · low", "quick answer")
        await user.press("ctrl+t")
        await user.sees("brief thought")
        await user.click("✕ stop")
        await user.idle()
        await user.press("enter")
        await user.sees("Going on with k3.1-pro · low")
        await user.say("next")
    held.set()
    assert [message["content"] for message in server.messages] == ["why?", "quick answer", "next"]


async def test_a_bare_compare_offers_a_list_and_an_error_stays_in_its_column(server):
    async with on_screen() as user:
        await user.say("why?")
        server.default = by_effort(max=Say("again"), low=error(402))
        await user.press(*"/compare", "enter", "enter", "enter", "enter")
        await user.sees("again", "out of credit", "2 k3.1-pro · low")


async def test_an_old_version_is_read_while_a_new_one_runs(server):
    server.will(
        Say("old answer"), Raw([began := Held(), delta(content="new answer"), end := Held()])
    )
    async with on_screen() as user:
        await user.say("one")
        await user.enter("/regenerate low")
        await user.misses("old answer")
        await user.enter("/previous-version")
        began.set()
        await user.sees("old answer", "‹ 1/2 ›")
        await user.enter("/next-version")
        await user.sees("new answer", "Kimi · k3.1-pro · low", "‹ 2/2 ›")
    end.set()


async def test_an_aside_opens_beside_the_chat(server):
    async with on_screen() as user:
        await user.say("one")
        await user.say("/aside 为什么？")
        await user.sees("1 one", "2 Aside:")
    assert [message["content"] for message in server.messages][::2] == ["one", "为什么？"]


@pytest.mark.parametrize(
    "opener", ["/tree", "/model", "/effort", "/theme", "/rename", "/help", "/usage", "/export"]
)
async def test_a_burst_of_keys_acts_in_the_order_typed(server, opener):
    async with on_screen() as user:
        await user.say("one")
        await user.press(*opener, "enter", "ctrl+n", "enter", "ctrl+n", *"two", "enter")
        await user.until(lambda: len(server.requests) == 2)
        await user.idle()
        assert branch_of(user.controller) == ["two", "Hello there."]
    assert [(s["title"], s["turns"]) for s in run_json("sessions")] == [("two", 1), ("one", 1)]
