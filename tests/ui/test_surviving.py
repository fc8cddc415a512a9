"""What goes wrong is shown, and costs neither the text nor the chats."""

import gc
import shutil
import sys
import weakref
from pathlib import Path

import pytest

from kimi_tui.cli.screen import farewell
from kimi_tui.store.library import Library
from kimi_tui.ui.actions.table import HANDLERS
from tests.attach.files import write
from tests.support.driving import asked, on_screen, open_chats
from tests.support.home import run


@pytest.mark.parametrize("command", ["/attach gone.txt and more words", "/compare 很长的问题"])
async def test_a_command_that_fails_comes_back(server, command):
    async with on_screen() as user:
        await user.enter(command)
        await user.until(lambda: user.composer.text == command)
        await user.type("x")
        assert user.composer.text == "x"


@pytest.mark.parametrize("later", [False, True])
async def test_a_bug_in_a_command_is_shown_and_survived(server, monkeypatch, later):
    async def broken():
        raise RuntimeError("a bug")

    monkeypatch.setitem(HANDLERS, "usage", lambda _: broken() if later else 1 / 0)
    async with on_screen() as user:
        await user.enter("/usage")
        await user.sees("That failed unexpectedly")
        await user.say("hi")
        await user.sees("Hello there.")
        assert "Traceback" in user.app.last_words.pop()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot remove a working folder")
async def test_every_command_survives_a_removed_working_folder(server):
    async with on_screen("-a", write("a.txt", "text")) as user:
        await user.say("hi")
        shutil.rmtree(Path.cwd())
        await user.controller.attaching.check()
        for command in ("/attach a.txt", "/refresh", "/export a.md", "/system @a.txt", "/schema a"):
            await user.enter(command)
            await user.until(lambda: user.pane.notice)
        for key in ("ctrl+r", "escape", "ctrl+n"):
            await user.press(key)
        await user.say("about @a")
    for command in (["sessions", "--here"], ["usage", "--by", "project"], ["ask", "hi"]):
        run(*command)
    run("ask", "-a", "a.txt", "hi", status=2)


async def test_a_draft_that_cannot_be_written_warns_and_all_is_written_once_it_can(server, home):
    home.paths.data.mkdir(parents=True, exist_ok=True)
    for name in ("drafts", "sessions"):
        (home.paths.data / name).write_text("in the way")
    async with on_screen() as user:
        await user.say("hi")
        await user.type("unsent")
        await user.sees("What you are writing is not saved", "Not saved")
        for name in ("drafts", "sessions"):
            (home.paths.data / name).unlink()
        await user.until(lambda: "not saved" not in user.text.lower())
        assert "Hello there." in home.stored_text() and "unsent" in home.stored_text()


def test_delete_takes_the_editors_draft_too(server, home):
    run("ask", "hi")
    session_id = home.session_file().stem
    Library(home.paths.data).drafts.editor_file(session_id, "private words")
    run("delete", session_id)
    assert "private words" not in home.stored_text()


async def test_the_resume_command_stands_alone_and_names_a_changed_address(server):
    async with open_chats() as chats:
        await asked(chats.shown, "`touch x`")
        lines = "".join(farewell(chats, {})).splitlines()
        assert f"kimi-tui --base-url {server.url} -r {chats.shown.chat.session.id}" in lines


@pytest.mark.parametrize(
    "words",
    [
        ["ask", "-a", "src/a1.py", "src/a2.py", "Summarise"],
        ["ask", "Summarise", "--attach", "src/a1.py", "src/a2.py"],
        ["-a", "src/a1.py", "src/b/a3.py"],
    ],
)
def test_a_pattern_that_the_shell_expanded_is_noticed(server, words):
    for name in ("src/a1.py", "src/a2.py", "src/b/a3.py"):
        write(name, "x")
    assert "put it in quotes" in run(*words, status=2).stderr
    assert not server.requests


async def test_closed_dialogs_and_chats_are_let_go(server):
    async with on_screen() as user:
        gone = []
        for _ in range(3):
            await user.say("hi")
            await user.press("f1")
            gone += map(weakref.ref, (user.app.screen, user.pane, user.controller))
            drawn = (user.app.screen.view, user.pane.transcript.view)
            gone += (weakref.ref(widget._styles_cache) for widget in drawn)
            del drawn
            await user.press("escape", "ctrl+n")
        await user.say("hi")
        await user.press("ctrl+n")
        await user.say("hi")
        await user.press("f1", "escape")

        def alive():
            gc.collect()
            return [ref() for ref in gone if ref() is not None]

        assert not alive()
