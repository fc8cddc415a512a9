"""/save, /apply, /export and /restore on the screen."""

import subprocess
import sys
import threading
from pathlib import Path

import pytest

from kimi_tui.ui.actions import code
from tests.support.driving import on_screen
from tests.support.server import HANG, Raw, Say, delta

OLD = "".join(f"line {n}\n" for n in range(88))
DIFF = "```diff\n--- a/a.txt\n+++ b/a.txt\n@@\n-line 1\n+line one\n```"
FILE = Path("a.txt")


@pytest.fixture(autouse=True)
def file(home):
    FILE.write_text(OLD)


@pytest.mark.parametrize(
    ("reply", "command"),
    [
        (Say("```py\ndef f():\n    retu", finish="length"), "/save a.txt"),
        (Say("```py\ndef f():\n    retu"), "/save"),
        (Say(DIFF[:-6], finish="length"), "/apply"),
        (Raw([delta(content="```py\ndef f():\n    retu"), HANG]), "/save new.py"),
    ],
)
async def test_half_a_block_is_refused(server, reply, command):
    server.will(reply)
    async with on_screen() as user:
        await user.enter("hi")
        await user.sees("line o" if command == "/apply" else "retu")
        if isinstance(reply, Say):
            await user.idle()
        await user.enter(command)
        await user.sees("is incomplete")
    assert FILE.read_text() == OLD and not Path("new.py").exists()


@pytest.mark.parametrize(
    ("prompt", "again", "outcome"),
    [
        ("/continue", "", "is incomplete"),
        ("继续", "", "is incomplete"),
        ("go on", "one = 1\n", "Saved"),
    ],
)
async def test_the_rest_of_a_cut_block_in_new_fences_is_refused(server, prompt, again, outcome):
    server.will(Say("```py\none = 1\n", finish="length"), Say(f"```py\n{again}two = 2\n```"))
    async with on_screen() as user:
        await user.say("hi")
        await user.say(prompt)
        await user.sees("two = 2")
        await user.idle()
        await user.enter("/save new.py")
        await user.sees(outcome)
    assert Path("new.py").exists() == bool(again)


async def test_a_whole_diff_in_a_cut_reply_comes_with_a_warning(server):
    server.will(Say(f"{DIFF}\n\nAnd in the other fi", finish="length"))
    async with on_screen() as user:
        await user.say("hi")
        await user.enter("/apply")
        await user.sees("some changes may be missing", "+line one")


async def test_writes_are_shown_and_can_be_undone_in_a_new_chat_and_after_a_restart(server):
    server.will(Say(DIFF), Say("```\nline 0\nsnippet\n```"))
    async with on_screen(size=(80, 24)) as user:
        await user.say("hi")
        await user.enter("/apply")
        await user.choose(0)
        await user.sees("/apply undo takes it back for 7 days")
        await user.press("ctrl+n")
        await user.enter("/apply undo")
        await user.sees("Restored 1 file: a.txt")
        assert FILE.read_text() == OLD
        await user.say("again")
        await user.enter("/save a.txt")
        await user.sees("Replace this file?", "a.txt  changed  +1 −87", "-line 1")
        await user.choose(0)
        await user.sees("Saved a.txt")
    FILE.write_text("mine\n")
    async with on_screen(size=(80, 24)) as user:
        await user.enter("/save undo")
        await user.sees("changes made since", "-mine")
        await user.choose(0)
        await user.sees("Restored 1 file")
        assert FILE.read_text() == OLD
        await user.enter("/restore")
        await user.sees("Restore files", "a.txt")
        await user.press("enter")
        await user.choose(0)
        await user.until(lambda: FILE.read_text() == "mine\n")


async def test_an_export_refuses_other_endings_and_what_it_replaced_can_be_restored(server):
    async with on_screen() as user:
        await user.say("hi")
        await user.enter("/export findings.xlsx")
        await user.sees("cannot be exported as .xlsx")
        await user.enter("/export a.txt")
        await user.choose(0)
        await user.sees("Exported")
        assert "Hello there" in FILE.read_text() and not Path("findings.xlsx").exists()
        await user.enter("/restore")
        await user.press("enter")
        await user.choose(0)
        await user.sees("Restored 1 file")
    assert FILE.read_text() == OLD


async def test_a_removed_working_folder_is_named_and_a_whole_path_still_works(server, tmp_path):
    server.will(Say(DIFF))
    async with on_screen() as user:
        await user.say("hi")
        FILE.unlink()
        Path.cwd().rmdir()
        for command in ("/save", "/save b.txt", "/apply", "/export b.md"):
            await user.enter(command)
            await user.sees("The working folder has been removed")
            await user.press("ctrl+u", "escape")
            await user.misses("has been removed")
        for command in ("save", "export"):
            await user.enter(f"/{command} ~/{command}.md")
            await user.until((tmp_path / f"{command}.md").exists)


async def test_slow_work_says_so_keeps_what_is_typed_and_ends_at_escape(server, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(code, "plan_patch", lambda *_: release.wait())
    server.will(Say(DIFF))
    async with on_screen(size=(80, 24)) as user:
        await user.say("hi")
        await user.enter("/apply")
        await user.sees("Reading files…", "esc cancel")
        await user.press(*"next", "escape")
        await user.sees("Cancelled. Nothing was changed.")
        assert user.composer.text == "next"
    release.set()


def test_exit_does_not_wait_for_detached_work():
    program = "import threading, kimi_tui.core.threads as d; d.Detached(threading.Event().wait)"
    assert subprocess.run([sys.executable, "-c", program], timeout=60).returncode == 0
