"""The cache's forecast, and compaction."""

import time

import pytest

from kimi_tui.chat import compaction
from kimi_tui.chat.cost.forecast import forecast
from kimi_tui.chat.cost.report import by_turn
from kimi_tui.core.errors import KimiError
from tests.support.cache import Cache
from tests.support.driving import answer, bill, chatting, say
from tests.support.server import Say, call, error, usage


def ahead(chat, after=None, instead_of=None):
    parent = instead_of.parent if instead_of else after.id if after else chat.tree.head
    return forecast(chat, chat.spec, parent, instead_of)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (
            {"effort": "low"},
            "The effort changed. Sending 480k tokens uncached costs about $0.86 more.",
        ),
        (
            {"model": "kimi-k3"},
            "The model changed. Sending 480k tokens uncached costs about $1.30 more.",
        ),
        (
            {"system": "x"},
            "The system prompt changed. Sending 480k tokens uncached costs about $0.86 more.",
        ),
        (
            {"search": True},
            "The tools changed. Sending 480k tokens uncached costs about $0.86 more.",
        ),
        ({"response_format": {"type": "json_object"}, "max_tokens": 5, "cache_ttl": "1h"}, ""),
    ],
)
async def test_a_miss_says_why_and_switching_back_clears_it(server, change, expected):
    server.default = Say(usage=usage(480_000))
    async with chatting() as chat:
        await say(chat)
        before = chat.settings
        chat.change(**change)
        assert ahead(chat).miss() == expected
        chat.settings = before
        assert (ahead(chat).miss(), ahead(chat).context) == ("", 480_050)
        assert ahead(chat).cost() == pytest.approx(0.0961)


@pytest.mark.parametrize(("ttl", "life"), [("5m", 300), ("1h", 3600)])
async def test_the_countdown_survives_a_restart(server, monkeypatch, ttl, life):
    async with chatting("--cache-ttl", ttl) as chat:
        sent = (await say(chat)).replies[0].time
    async with chatting("-c") as chat:
        monkeypatch.setattr(time, "time", lambda: sent + life - 10)
        assert (round(ahead(chat).seconds_left()), ahead(chat).miss()) == (10, "")
        monkeypatch.setattr(time, "time", lambda: sent + life + 1)
        assert ahead(chat).miss().startswith("The cache has expired. Sending 1k tokens")


async def test_only_an_early_edit_misses(server):
    server.default = Cache(first=1000)
    async with chatting() as chat:
        for text in "abc":
            await say(chat, text)
        _, middle, last = chat.tree.branch()[::2]
        assert ahead(chat, instead_of=middle).miss().startswith("You are editing an old message")
        assert ahead(chat, instead_of=last).miss() == ahead(chat, after=last).miss() == ""


async def test_a_provider_without_a_cache_or_prices_shows_neither(server):
    server.flavour, server.key = "local", ""
    async with chatting("--provider", "local", "-m", "a") as chat:
        await say(chat)
        chat.change(model="b")
        assert (ahead(chat).miss(), ahead(chat).cost(), bill(chat).cost) == ("", None, None)


async def test_abandoned_branches_count_and_costs_stay_as_estimated(server, home):
    async with chatting() as chat:
        server.will(Say("", calls=(call("x", {}),)))
        await say(chat)
        await answer(chat, chat.tree.branch()[0])
    home.configure('[models."kimi-k3.1-pro"]\ninput_price = 100')
    async with chatting("-c") as chat:
        rows = [(row.number, row.on_branch, row.bill.requests) for row in by_turn(chat)]
        assert rows == [(1, False, 2), (1, True, 1)]
        assert bill(chat).cost == pytest.approx(0.0075)


async def summarise(chat):
    return await compaction.run(chat, chat.workspace.gate, compaction.plan(chat), lambda _: None)


async def test_compaction_keeps_recent_turns_whole_and_can_be_undone(server):
    async with chatting() as chat:
        for text in ("one", "two", "three", "four"):
            server.will(Say("", calls=(call("x", {}),)), Say(f"re {text}"))
            await say(chat, text)
        server.will(Say("THE GIST"))
        await summarise(chat)
        asked = server.messages[-1]["content"]
        assert "re two" in asked and "three" not in asked
        assert ahead(chat).miss().startswith("The history changed")
    async with chatting("-c") as chat:
        await answer(chat, chat.prompt_of(chat.tree.branch()[-1]))
        assert server.messages[0]["content"].endswith("THE GIST")
        assert [m["role"][0] for m in server.messages] == list("uuatau")
        compaction.undo(chat)
        await say(chat)
        assert server.messages[0]["content"] == "one"


async def test_an_overflow_is_compacted_in_pieces_that_fit_and_retried(server):
    def small_window(body):
        fits = len(str(body["messages"])) < 9000
        return Say("GIST") if fits else error(400, "Input token length too long")

    async with chatting() as chat:
        for number in range(5):
            await say(chat, f"turn{number} " + "x" * (6000 if number < 3 else 5))
        server.default = small_window
        assert "/compact" in (await say(chat, "pending")).error.chat_step
        before = len(server.requests)
        await summarise(chat)
        accepted = [r for r in server.requests[before:] if len(str(r["messages"])) < 9000]
        assert sum(r["messages"][-1]["content"].count("x") for r in accepted) >= 18000
        turn = await answer(chat, chat.retry_point())
        assert (turn.error, server.messages[-1]["content"]) == (None, "pending")


async def test_a_failed_compaction_changes_nothing_but_is_counted(server):
    async with chatting() as chat:
        await say(chat, "one")
        server.will(Say("half a summ", finish="length"))
        with pytest.raises(KimiError, match="nothing changed"):
            await summarise(chat)
        await say(chat, "two")
        assert (server.messages[0]["content"], bill(chat).requests) == ("one", 3)
