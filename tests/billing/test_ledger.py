"""The ledger against what a server billed, and what it takes in from older sessions."""

import asyncio
import json
import random
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from kimi_tui.app.controller import ChatController
from kimi_tui.billing.intake import LedgeredLibrary
from kimi_tui.billing.ledger import Ledger, LedgerEntry
from kimi_tui.chat import compaction
from kimi_tui.chat.cost.renewal import live_entry, renew
from kimi_tui.chat.names import Variant
from kimi_tui.cli.main import main
from tests.support.driving import bill, chatting, say, until
from tests.support.home import COMMAND, ROOT
from tests.support.server import HANG, Raw, Say, call, delta, error, sized, usage
from tests.support.systems import is_private
from tests.support.terminal import Terminal


def entries(home):
    with closing(Ledger(home.paths.data)) as ledger, ledger.reading() as page:
        return sorted(page.since(""), key=lambda entry: entry.time)


@pytest.fixture
def report(capsys):
    def read(*options):
        capsys.readouterr()
        assert main(["usage", "--json", *options]) == 0
        return json.loads(capsys.readouterr().out)

    return read


class Biller:
    """Answers with random counts, and keeps the bill at the prices of kimi-k3.1-pro."""

    def __init__(self, rng):
        self.rng, self.exact, self.cut = rng, [], []

    def whole(self):
        prompt, completion = self.rng.randint(1000, 90_000), self.rng.randint(50, 9000)
        cached = self.rng.randint(0, prompt)
        self.exact.append(((prompt - cached) * 2 + cached * 0.2 + completion * 10) / 1e6)
        return Say(usage=usage(prompt, cached, completion))

    def unfinished(self):
        tokens = self.rng.randint(100, 3000)
        self.cut.append(tokens)
        return Raw([delta(content=sized(tokens)), HANG])


@pytest.mark.parametrize("seed", [1])
async def test_the_ledger_agrees_with_the_bill(server, home, report, seed):
    rng = random.Random(seed)
    biller = Biller(rng)
    deeds = ["chat", "chat", "unsaved", "compare", "stop", "kill", "refused", "compact", "fork"] * 2
    deeds.append("kill the screen")
    rng.shuffle(deeds)
    for deed in deeds:
        if deed == "kill":
            server.will(biller.unfinished())
            await kill_mid_reply(home, biller.cut[-1], *rng.choice([[], ["--no-save"]]))
            continue
        if deed == "kill the screen":
            server.will(biller.unfinished())
            kill_screen_mid_reply(home, biller.cut[-1])
            continue
        async with chatting(*(["ask", "--no-save"] if deed == "unsaved" else [])) as chat:
            await perform(
                deed,
                ChatController(
                    chat,
                    chat.workspace.gate,
                    chat.workspace.accounts,
                    chat.workspace.library,
                    chat.workspace.picks,
                ),
                server,
                biller,
            )
        if chat.session.journal and rng.random() < 0.5:
            assert main(["delete", chat.session.id]) == 0

    [row] = report()
    found = entries(home)
    exact = [entry.cost for entry in found if not entry.estimated]
    assert sorted(exact) == pytest.approx(sorted(biller.exact), abs=1e-12)
    assert [entry.completion for entry in found if entry.estimated] == biller.cut
    assert row["requests"] == len(biller.exact) + len(biller.cut) and row["usage"]["estimated"]
    with closing(Ledger(home.paths.data)) as ledger, ledger.writing() as page:
        page.release_dead()
        spent = page.spent(row["day"])
    assert (spent.day, spent.held) == (pytest.approx(row["cost"]), 0)
    kept = b"".join(path.read_bytes() for path in home.paths.data.glob("ledger*"))
    assert b"secret" not in kept and b"wordword" not in kept and b"Hello" not in kept


async def perform(deed, controller, server, biller):
    chat = controller.chat
    if deed == "compare":
        controller.compare([Variant.of(replace(chat.settings, effort=e)) for e in ("low", "max")])
        server.will(biller.whole(), biller.whole())
    elif deed == "refused":
        server.will(error(503), error(403))
    else:
        server.will(biller.unfinished() if deed == "stop" else biller.whole())
    controller.draft.put_text("a secret")
    controller.send()
    if deed == "stop":
        await until(lambda: any(live.content for live in controller.jobs.live.values()))
        controller.jobs.stop()
    await until(lambda: not controller.jobs.busy)
    if deed == "compact":
        server.will(biller.whole())
        await compaction.run(chat, chat.workspace.gate, compaction.plan(chat), lambda _: None)
    elif deed == "fork":
        chat.workspace.fork(chat, chat.tree.branch()[-1].id).close()
    controller.close()


async def kill_mid_reply(home, tokens, *options):
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    with subprocess.Popen([COMMAND, "ask", "a secret", *options], **quiet) as process:
        try:
            await until(lambda: any(e.owner and e.completion == tokens for e in entries(home)))
        finally:
            process.kill()


def kill_screen_mid_reply(home, tokens):
    with Terminal(COMMAND) as terminal:  # which kills the process at its end
        terminal.sees("f1 help")
        terminal.type("a secret")
        terminal.sees("a secret")
        terminal.type("\r")
        terminal.until(lambda: any(e.owner and e.completion == tokens for e in entries(home)))


async def test_a_request_counts_while_it_is_out_but_not_while_it_waits_to_retry(server, home):
    seen = []

    def refuse(_):
        seen.extend(entries(home))
        return error(503, headers={"Retry-After": "30"})

    server.will(refuse)
    async with chatting() as chat:
        turn = asyncio.create_task(say(chat, "x" * 4000))
        await until(lambda: seen and not entries(home))
        turn.cancel()
        await asyncio.wait([turn])
    assert [(entry.estimated, entry.prompt) for entry in seen] == [(True, 1004)]
    assert entries(home) == []


@pytest.mark.parametrize(("provider", "fee"), [("evolink", 0.005), ("moonshot", 0.003)])
async def test_search_fees_and_renewals_count(server, home, report, provider, fee):
    server.flavour = provider
    server.will(Say("", calls=(call("web_search", {"query": "q"}),)))
    server.will(Say(usage=usage(cached=1000)))
    async with chatting("--provider", provider, "--search") as chat:
        assert (await say(chat)).bill.cost == pytest.approx(0.0032 + fee)
        await renew(chat, chat.workspace.gate, live_entry(chat, chat.spec))
        assert bill(chat).cost == pytest.approx(0.0057 + fee)
    async with chatting("-c") as chat:
        assert bill(chat).cost == pytest.approx(0.0032 + fee)
    assert [(row["requests"], row["cost"]) for row in report()] == [
        (3, pytest.approx(0.0057 + fee))
    ]
    assert [entry.kind for entry in entries(home)] == ["chat", "search", "chat", "warming"]


async def test_a_broken_ledger_loses_no_chat_and_catches_up(server, home):
    path = home.paths.data / "ledger.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("not a database" * 100)
    async with chatting("ask", "--no-save") as chat:
        assert (await say(chat)).answered
        await chat.workspace.accounts.refresh()
        assert "ledger.sqlite cannot be used" in chat.workspace.accounts.fault
        path.unlink()
    assert [entry.cost for entry in entries(home)] == [pytest.approx(0.0025)]
    assert is_private(path)


def old_session(home, name, created, nodes, title=""):
    """A file as the first release wrote it. Each node is an id, a time and a cost."""
    lines = [{"type": "session", "version": 1, "id": name, "created": created}]
    for node_id, time, cost in nodes:
        reply = {"status": "complete", "prefix": {"model": "m"}, "cost": cost}
        message = {"role": "assistant", "content": "a"}
        node = {"id": node_id, "parent": None, "time": time, "message": message, "reply": reply}
        lines.append({"type": "message"} | node)
    lines += [{"type": "title", "title": text} for text in (title, "Renamed") if title]
    home.sessions.mkdir(parents=True, exist_ok=True)
    (home.sessions / f"{name}.jsonl").write_text("".join(json.dumps(x) + "\n" for x in lines))


def test_older_sessions_are_taken_in_once_without_imports(home, report):
    old_session(home, "parent", 10, [("a", 11, 1)])
    old_session(home, "fork", 20, [("a", 11, 1), ("b", 21, 2)], "parent (fork)")
    old_session(home, "orphan", 20, [("c", 11, 4)], "deleted (fork)")
    old_session(home, "import", 20, [("d", 11, 8), ("e", 21, 16)], "Theirs")
    old_session(home, "second", 30, [("d", 11, 8)], "Theirs (fork)")
    assert main(["delete", "parent"]) == main(["delete", "import"]) == 0
    old_session(home, "second", 30, [("d", 11, 8), ("f", 31, 32)], "Theirs (fork)")
    for _ in range(2):
        assert [(row["requests"], row["cost"]) for row in report()] == [(5, 55)]


async def test_a_stored_home_keeps_its_totals_when_it_is_used_again(server, home, report):
    shutil.copytree(
        ROOT / "tests" / "fixtures" / "home-v1" / "data", home.paths.data, dirs_exist_ok=True
    )
    library = LedgeredLibrary(home.paths.data)
    stored = sum(summary.cost for summary in library.index.refresh())
    async with chatting("-c") as chat:
        await say(chat)
    assert sum(row["cost"] for row in report()) == pytest.approx(stored + 0.0025)


async def test_views_by_chat_and_project_and_since(server, home, report, monkeypatch, capsys):
    old_session(home, "old", 10, [("a", 11, 1)])
    root = Path.cwd()
    for folder in (".git", "src"):
        (root / folder).mkdir()
    async with chatting() as kept:
        await say(kept, "缓存")
    monkeypatch.chdir(root / "src")
    async with chatting("ask", "--no-save") as unsaved:
        await say(unsaved)
    for since in ("today", "7d", "2w", "Month", "2001-2", "2001/02/03"):
        assert [row["requests"] for row in report("--since", since)] == [2]
    assert {row["session"]: row["title"] for row in report("--by", "chat", "--since", "1d")} == {
        kept.session.id: "缓存",
        unsaved.session.id: None,
    }
    assert [(row["project"], row["requests"]) for row in report("--by", "project")] == [
        (None, 1),
        (str(root), 2),
    ]
    assert main(["usage", "--by", "chat"]) == 0
    assert "(deleted or not saved)" in capsys.readouterr().out
    assert [main(["usage", "--since", day]) for day in ("2026-13-01", "soon", "0d")] == [2] * 3


def test_the_work_of_a_budget_check_does_not_grow_with_age(home, monkeypatch):
    steps, connect = [], sqlite3.connect

    def counting(*args, **options):
        connection = connect(*args, **options)
        connection.set_progress_handler(lambda: steps.append(1), 1)
        return connection

    def work(first, count):
        days = (f"{2000 + n % 20}-01-{1 + n % 28:02}" for n in range(count))
        with ledger.writing() as page:
            page.add_missing(
                LedgerEntry(str(number), 0, day, "chat", "s", "", "p", "m", cost=1)
                for number, day in enumerate(days, first)
            )
        steps.clear()
        with ledger.writing() as page:
            page.release_dead()
            assert page.spent("2000-01-01").day > 0
        return len(steps)

    monkeypatch.setattr(sqlite3, "connect", counting)
    with closing(Ledger(home.paths.data)) as ledger:
        assert work(0, 140) >= work(140, 3000)
