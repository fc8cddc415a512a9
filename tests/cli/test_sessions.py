"""`--here`, `--all-words`, `export` without an ID, and what `import` says."""

import json
import sys
from pathlib import Path

import pytest

from kimi_tui.cli import importing, stored, wiring
from kimi_tui.cli.arguments import parse
from kimi_tui.core.errors import UsageError
from tests.support.driving import chatting, say
from tests.support.home import run
from tests.transfer.foreign.exports import chatgpt_chat


@pytest.fixture
async def chats(server, monkeypatch, tmp_path):
    """One chat at the top of a repository, a later one outside it; we are in its `src`."""
    for folder in ("repo/.git", "repo/src", "other"):
        (tmp_path / folder).mkdir(parents=True)
    ids = []
    for folder, text in (("repo", "cold cache"), ("other", "cache is cold")):
        monkeypatch.chdir(tmp_path / folder)
        async with chatting() as chat:
            await say(chat, text)
        ids.append(chat.session.id)
    monkeypatch.chdir(tmp_path / "repo" / "src")
    return ids


def resumed(*argv, screen=False):
    args = parse([*argv, "--no-save"] if argv[0] == "ask" else list(argv))
    chat = wiring.open_chat(wiring.open_workspace(args), args, screen=screen)
    chat.close()
    return chat.session


def test_here_narrows_continue_and_resume(chats, monkeypatch, tmp_path):
    inside, outside = chats
    assert resumed("ask", "-c").id == resumed("ask", "-r", outside).id == outside
    assert resumed("ask", "-c", "--here").id == resumed("--here", "-c", screen=True).id == inside
    assert resumed("ask", "--here", "-r", inside[:4]).id == inside
    with pytest.raises(UsageError, match="Leave out --here"):
        resumed("ask", "--here", "-r", outside)
    with pytest.raises(UsageError, match="only works with -c or -r"):
        resumed("ask", "--here")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match="no chat to continue in"):
        resumed("ask", "-c", "--here")
    fresh = resumed("-c", "--here", screen=True)
    assert (fresh.tree.nodes, fresh.origin) == ({}, "chat")


def test_sessions_here_and_all_words(chats, capsys):
    def listed(*argv):
        stored.sessions(parse(["sessions", "--json", *argv]))
        return [row["id"] for row in json.loads(capsys.readouterr().out)]

    inside, outside = chats
    assert listed() == listed("--all-words") == [outside, inside]
    assert listed("cold", "cache") == listed("--here") == [inside]
    assert listed("--all-words", "cold", "cache") == [outside, inside]
    assert listed("--all-words", '"is cold" hello') == [outside]
    assert listed("--all-words", "--here", "cache", "cold") == [inside]


def test_export_takes_the_last_session(chats, capsys):
    for argv, title in (([], "cache is cold"), (["--here"], "cold cache")):
        stored.export(parse(["export", *argv]))
        assert capsys.readouterr().out.startswith(f"# {title}\n")


def test_export_with_no_session_says_so():
    assert "no chat to export" in run("export", status=2).stderr


def test_import_prints_new_ids_and_sums_up():
    chats = [chatgpt_chat(name, "question", "answer") for name in "ab"]
    Path("conversations.json").write_text(json.dumps(chats)[:-40])
    cut = run("import", "conversations.json", status=1)
    assert len(cut.stdout.split()) == 1 and "cut short" in cut.stderr
    Path("conversations.json").write_text(json.dumps(chats))
    whole = run("import", "conversations.json")
    assert len(whole.stdout.split()) == 1 and whole.stdout != cut.stdout
    assert whole.stderr == "kimi-tui: 1 new chat, 1 already here.\n"


def test_a_long_import_shows_progress_on_a_terminal(monkeypatch, capsys):
    Path("in.json").write_text(json.dumps([chatgpt_chat(name, "q", "a") for name in "ab"]))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(importing, "_TERMINAL_SECONDS", 0)
    assert importing.run(parse(["import", "in.json"])) == 0
    assert "\rImporting: 100%, 2 chats" in capsys.readouterr().err
