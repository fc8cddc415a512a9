"""Finding chats: by project, origin, pin and words; and what was typed in them."""

import itertools
import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from kimi_tui.chat import sessions
from kimi_tui.chat.sessions import Scope
from kimi_tui.chat.workspace import Workspace
from kimi_tui.core.errors import SessionBusy
from kimi_tui.core.messages import Message, Node, Reply, new_id
from kimi_tui.project.root import Project
from kimi_tui.store import records
from kimi_tui.store.library import Library
from kimi_tui.store.session import Session
from kimi_tui.transfer.importer import import_file
from tests.support.driving import chatting, say
from tests.support.home import ROOT

_clock = itertools.count(1_700_000_000)


@pytest.fixture
def library(home):
    return Library(home.paths.data)


def stored(library, *texts, origin="chat", folder=None):
    """A session with these prompts, used after all those before it."""
    with closing(library.new(origin=origin)) as session:
        session.folder = session.folder if folder is None else str(folder)
        for text in texts:
            session.write(Node(new_id(), session.tree.head, next(_clock), Message("user", text)))
    os.utime(library.path(session.id), (moment := next(_clock), moment))
    return session.id


def browse(library, query="", **scope):
    count, results = sessions.browse(library, library.index.refresh(), query, Scope(**scope))
    results = list(results)
    assert count == len(results)
    return list(filter(None, results))


def titles(library, query="", **scope):
    return [hit.summary.title for hit in browse(library, query, **scope)]


def test_a_project_is_the_repository_or_else_the_folder(tmp_path):
    for folder in ("repo/.git", "repo/src/deep", "repo/vendor/lib", "repo2", "plain/below"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "repo/vendor/lib/.git").write_text("gitdir: elsewhere")
    folders = ["repo", "repo/src/deep", "repo/gone", "repo/vendor/lib", "repo2", "plain/below"]

    def held(folder):
        project = Project(str(tmp_path / folder))
        return [name for name in ["plain", *folders] if project.holds(str(tmp_path / name))]

    assert held("repo/src") == ["repo", "repo/src/deep", "repo/gone"]
    assert held("repo/vendor/lib") == ["repo/vendor/lib"]
    assert held("plain") == ["plain"]
    assert not Project("/").holds("")


def test_the_picker_narrows_and_puts_pins_first(library, tmp_path):
    old = stored(library, "old")
    script = stored(library, "script", origin="ask")
    newest = stored(library, "elsewhere", folder=tmp_path / "other")
    assert titles(library) == ["elsewhere", "script", "old"]
    assert titles(library, here=True) == ["script", "old"]
    assert titles(library, hide_ask=True) == ["elsewhere", "old"]
    library.pin(old, True)
    library.rename(old, "renamed")
    assert titles(library) == ["renamed", "elsewhere", "script"]
    library.pin(old, False)
    library.pin(script, True)
    assert titles(library, hide_ask=True) == ["script", "elsewhere", "renamed"]
    assert (library.last_used(), library.last_used(Project.here())) == (newest, script)


async def test_an_open_session_is_pinned_even_before_its_first_message(server, library, home):
    async with chatting() as chat:
        chat.session.pin(True)
        assert not home.sessions.exists()
        await say(chat, "first")
        assert library.peek(chat.session.id).pinned
        with pytest.raises(SessionBusy):
            library.pin(chat.session.id, False)
        os.utime(library.path(chat.session.id), (1, 1))
        chat.session.pin(False)
        assert library.path(chat.session.id).stat().st_mtime == 1
    [summary] = library.index.refresh()
    assert (summary.pinned, summary.title, summary.origin) == (False, "first", "ask")
    assert summary.folder == os.getcwd()


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("cold  CACHE", ["cold", "CACHE"]),
        ('a "cold cache" b', ["a", "cold cache", "b"]),
        ("为什么“缓存 失效”　「a b」『c d』‘e f’", ["为什么", "缓存 失效", "a b", "c d", "e f"]),
        ("it's don’t \"still typ", ["it's", "don’t", "still typ"]),
        ('"" " "', []),
    ],
)
def test_words_and_phrases(query, expected):
    assert sessions.terms(query) == expected


def test_words_match_in_any_order_across_messages_and_the_title(library):
    library.rename(stored(library, "The cache is cold", "为什么缓存失效", "Straße"), "Billing")
    stored(library, "a cold cache")
    assert titles(library, "cold cache") == ["a cold cache", "Billing"]
    assert titles(library, '"cold cache"') == titles(library, "“cold cache”") == ["a cold cache"]
    assert titles(library, "cold absent") == titles(library, "billing absent") == []
    for query, word in (
        ("billing 失效 cold", "失效"),
        ("STRASSE 缓存", "STRASSE"),
        ("billing", ""),
    ):
        [hit] = browse(library, query)
        assert sessions.finder_word(hit, query) == word
        assert word.casefold() in hit.snippet.casefold()


def test_recent_prompts_span_chats_and_go_with_their_session(library, home):
    stored(library, "one", "again")
    secret = stored(library, "secret", "again", " ")
    stored(library, "piped " * 5000, "asked", origin="ask")
    import_file(Workspace(), ROOT / "tests" / "fixtures" / "export-v1.json")
    assert sessions.recent_prompts(library) == ["asked", "again", "secret", "one"]
    assert sessions.recent_prompts(library, 2) == ["asked", "again"]
    library.delete(secret)
    assert sessions.recent_prompts(library) == ["asked", "again", "one"]
    assert "secret" not in home.stored_text()


def test_recent_chats_read_only_those_shown(library, monkeypatch, tmp_path):
    for number in range(6):
        stored(library, f"chat {number}")
    stored(library, "script", origin="ask")
    stored(library, "elsewhere", folder=tmp_path)
    loaded, load = [], Session.load
    monkeypatch.setattr(Session, "load", lambda s, data: (loaded.append(s.id), load(s, data)))
    recent = sessions.recent_chats(library, 2, Scope(here=True, hide_ask=True))
    assert [summary.title for summary in recent] == ["chat 5", "chat 4"]
    assert loaded == [summary.id for summary in recent]


async def test_each_reply_is_made_in_one_session_however_it_is_copied(server, library):
    [imported], _ = import_file(Workspace(), ROOT / "tests" / "fixtures" / "export-v1.json")
    async with chatting("-r", imported) as chat:
        [paid] = (await say(chat, "typed")).replies
        with closing(chat.workspace.fork(chat, paid.id)) as fork:
            fork.workspace = chat.workspace
            [paid_in_fork] = (await say(fork, "typed in the fork")).replies
        with closing(chat.workspace.fork(chat, None)) as blank:
            blank.workspace = chat.workspace
            [paid_in_blank] = (await say(blank, "typed afresh")).replies
    made = {
        (session.id, node.id)
        for session in (library.peek(session_id) for session_id, _ in library.by_last_use())
        for node in session.tree.nodes.values()
        if node.reply and session.made_here(node)
    }
    assert made == {
        (imported, paid.id),
        (fork.session.id, paid_in_fork.id),
        (blank.session.id, paid_in_blank.id),
    }
    assert sessions.recent_prompts(library) == ["typed afresh", "typed in the fork", "typed"]
    assert [library.peek(i).origin for i in (imported, fork.session.id)] == ["import", "chat"]


def test_a_deleted_folder_is_no_project(library):
    shutil.rmtree(Path.cwd())
    stored(library, "homeless")
    assert (titles(library), titles(library, here=True)) == (["homeless"], [])


@pytest.mark.parametrize("damage", [b"\xff", b'"', b"\n", b"\x00"])
def test_damage_among_the_deltas_of_a_finished_reply_is_reported(damage):
    def reply(node_id, text, status):
        return Node(node_id, None, 1.0, Message("assistant", text), reply=Reply(status))

    deltas = [records.Delta("a", "word " * 20) for _ in range(2000)]
    unfinished = [
        reply("b", "", "interrupted"),
        records.Delta("b", "so "),
        records.Delta("b", "far"),
    ]
    written = [records.Header(1, "s", 1.0), reply("a", "", "interrupted"), *deltas]
    lines = list(map(records.encode, [*written, reply("a", "whole", "complete"), *unfinished]))
    lines[1500] = lines[1500].replace(b"word", damage, 1)
    session = Session("s")
    session.load(b"".join(lines))
    assert session.damaged_lines == ([1501, 1502] if damage == b"\n" else [1501])
    assert [node.message.content for node in session.tree.nodes.values()] == ["whole", "so far"]
