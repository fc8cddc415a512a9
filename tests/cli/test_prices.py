import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from kimi_tui.billing.prices import PriceBook
from kimi_tui.chat import pricing
from kimi_tui.cli.main import main
from kimi_tui.core import formats
from kimi_tui.core.catalog import PROVIDERS, at_address
from tests.app.test_warming import reading
from tests.support.cache import Clock
from tests.support.driving import bill, on_screen
from tests.support.server import DROP, Raw, Say, Server, error, usage

PRO, FAST, K3 = PROVIDERS["evolink"].model_names


def page(size=1000, **rates):
    rates = {"input": "0.0019", "output": "0.0095", "web_search": "0.004"} | rates
    components = [
        {
            "role": role,
            "billing_unit_size": 1 if role == "web_search" else size,
            "rate": {"usd": usd},
        }
        for role, usd in rates.items()
    ]
    return {"model": {"components": components}}


def raw(answer):
    return answer if isinstance(answer, Raw) else Raw([json.dumps(answer).encode()])


@pytest.fixture(autouse=True)
def dollars_again():
    yield
    formats.use_currency("USD", None)


@pytest.fixture
def publisher(server, monkeypatch):
    """The test server is EvoLink's own address, and this one has its price list."""
    with Server(key="") as running:
        running.other |= {PRO: page(cache_hit="0.00019"), FAST: page(input="0.0038"), K3: page()}
        url = running.url + "/prices/{model}?view=full"
        evolink = replace(
            PROVIDERS["evolink"], base_url=server.url, fallback_url="", prices_url=url
        )
        monkeypatch.setitem(PROVIDERS, "evolink", evolink)
        monkeypatch.delenv("KIMI_TUI_BASE_URL")
        monkeypatch.delenv("MOONSHOT_API_KEY")
        yield running


@pytest.fixture
def command(capsys, monkeypatch):
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr("gc.set_threshold", lambda _: None)

    def run(*args, status=0):
        assert main(list(args)) == status
        return capsys.readouterr()

    return run


def listed(command, *options, status=0):
    rows = json.loads(command("prices", "--json", *options, status=status).out)
    return {(row["model"], row["item"]): (row["usd"], row["source"], row["date"]) for row in rows}


async def chat_once(clock, *argv):
    async with reading(clock, *argv) as reader:
        await reader.say()
        await asyncio.gather(*pricing._updates)
        return bill(reader.chat).cost


def test_each_price_has_its_source_and_the_config_wins(home, publisher, command):
    home.configure(
        f'[models."{PRO}"]\noutput_price = 7\n[providers.evolink]\nheaders = {{ X-Team = "a" }}'
    )
    assert listed(command)[PRO, "input"] == (2, "built-in", "2026-12")
    assert not publisher.seen
    publisher.other_script[K3].append(error(404))
    output = command("prices", "--update")
    prices, today = listed(command), time.strftime("%Y-%m-%d")
    assert prices[PRO, "input"] == (1.9, "published", today)
    assert prices[PRO, "cached"] == (0.19, "published", today)
    assert prices[PRO, "write_1h"] == (3.8, "derived", today)
    assert prices[PRO, "output"] == (7, "config", today)
    assert prices[K3, "input"] == (3, "built-in", "2026-12")
    assert prices["", "search"] == (0.004, "published", today)
    assert f"no prices for {K3}" in output.err and f"published {today}" in output.out
    assert max(map(len, output.out.splitlines())) <= 80
    assert not {"Authorization", "X-Team"} & {
        name for _, sent, _ in publisher.seen for name in sent
    }


@pytest.mark.parametrize(
    "answer",
    [
        *(page(input=usd) for usd in ("-0.002", "0", "NaN", "inf", "2", "0.000002", "two", None)),
        *(page(size=size) for size in (0, -1000, 1, "many")),
        page(web_search="5"),
        page(cache_hit=True),
        {"model": page()["model"] | {"model_id": "another"}},
        {"model": {"components": [3]}},
        [],
        Raw([b"<html>Sign in to the network</html>"]),
        Raw([b"[" * 100_000]),
        Raw([b'{"model": ', DROP]),
        Raw([], 302, {"Location": "/elsewhere"}),
        error(500),
    ],
)
def test_a_failure_changes_nothing(publisher, command, answer):
    before = listed(command, "--update")
    publisher.other_script[PRO].append(raw(answer))
    assert f"{PRO} stay as they were" in command("prices", "--update", status=1).err
    assert listed(command) == before


@pytest.mark.parametrize(
    "text", ["", "[]", '{"evolink": {"kimi-k3": {"time": 1, "rates": {"input": -1}}}}']
)
def test_a_damaged_book_leaves_the_built_in_prices(home, publisher, command, text):
    home.paths.data.mkdir(parents=True, exist_ok=True)
    (home.paths.data / "prices.json").write_text(text)
    assert listed(command)[K3, "input"][:2] == (3, "built-in")
    assert listed(command, "--update")[K3, "input"][:2] == (1.9, "published")


async def test_the_chat_fetches_after_a_reply_once_a_day(server, publisher, monkeypatch):
    clock = Clock(monkeypatch)
    server.default = Say(usage=usage(100_000, completion=0) | {"completion_tokens": 1000})
    server.will(error(401))
    await chat_once(clock)
    assert not publisher.seen
    for model in (PRO, FAST, K3):
        publisher.other_script[model].append(error(500))
    assert await chat_once(clock) == pytest.approx(0.21)
    clock.skip(23 * 3600)
    await chat_once(clock)
    assert len(publisher.seen) == 3
    clock.skip(3600)
    await chat_once(clock)
    assert await chat_once(clock) == pytest.approx(0.1995)
    assert len(publisher.seen) == 6


async def test_nothing_else_fetches(home, server, publisher, monkeypatch, command):
    clock = Clock(monkeypatch)
    await asyncio.to_thread(command, "prices")
    with Server() as gateway:
        await chat_once(clock, "--base-url", gateway.url)
        home.configure(f'[providers.evolink]\nbase_url = "{gateway.url}"')
        await chat_once(clock)
        assert "nothing to fetch" in command("prices", "--update", status=1).err
        assert len(gateway.requests) == 2
    home.configure()
    await chat_once(clock, "--demo", "--max-tokens", "3")
    home.configure("fetch_prices = false")
    await chat_once(clock)
    assert not publisher.seen


def test_ask_never_fetches(server, publisher, command):
    with open("empty", "w+") as nothing, pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.stdin", nothing)
        assert "Hello there." in command("ask", "hi").out
    assert not publisher.seen


def test_only_its_own_addresses_count():
    evolink = PROVIDERS["evolink"]
    assert at_address(evolink, evolink.fallback_url).prices_url
    for url in ("http://127.0.0.1:8/v1", "https://direct.evolink.ai.example.com/v1"):
        assert not at_address(evolink, url).prices_url


def test_one_of_many_windows_gets_the_days_fetch(tmp_path):
    with ThreadPoolExecutor(16) as pool:
        claims = pool.map(lambda _: PriceBook(tmp_path / "book").claim_fetch(), range(16))
    assert sum(claims) == 1


def test_sums_are_shown_in_the_currency_and_kept_in_dollars(home, publisher, command):
    home.configure('currency = "cny"\ncurrency_rate = 6.8')
    shown = command("prices").out
    assert "¥13.60" in shown and "¥0.034" in shown and "$" not in shown
    assert listed(command)[PRO, "input"][0] == 2
    assert "¥68.00" in command("doctor").out
    assert formats.money(formats.Money(12.5, "CNY")) == "¥12.50"
    formats.use_currency("CHF", 0.8)
    assert [formats.money(-10), formats.money(0.001)] == ["-CHF 8.00", "CHF 0.0008"]
    assert formats.money(formats.Money(12.5, "CNY")) == "¥12.50"
    formats.use_currency("USD", 7)
    assert [formats.price(usd) for usd in (2, 0.2, 0.285, 14.25)] == [
        "$2",
        "$0.20",
        "$0.285",
        "$14.25",
    ]


async def test_the_pickers_list_prices_in_the_currency(home, server):
    home.configure('currency = "CNY"\ncurrency_rate = 7')
    async with on_screen() as user:
        for picker in ("/model", "/compare"):
            await user.enter(picker)
            await user.sees("¥14 in, ¥70 out")
            assert "$" not in user.text
            await user.press("escape")


@pytest.mark.parametrize("url", ["http://[::1", "ftp://127.0.0.1", "http://127.0.0.1:port"])
def test_a_bad_address_in_the_environment_is_named(command, monkeypatch, url):
    monkeypatch.setenv("KIMI_TUI_BASE_URL", url)
    assert "KIMI_TUI_BASE_URL" in command("prices", status=2).err
