import os
import random
import subprocess
import sys
import time
from pathlib import Path

import pytest
from msgspec.structs import astuple

from kimi_tui.core.errors import UsageError
from kimi_tui.project.block import CodeBlock
from kimi_tui.project.patch.plan import plan_patch
from kimi_tui.project.preview import preview
from kimi_tui.project.save import plan_save
from kimi_tui.project.undo import KEPT_DAYS
from kimi_tui.project.writer import WriteError, Writer
from kimi_tui.render.document import Document
from tests.support.systems import is_private

HEAD = "--- a/a.md\n+++ b/a.md\n"
FILE = Path("a.md")


@pytest.fixture
def writer(home):
    FILE.write_text("old\n")
    return Writer(home.paths.data)


def save(writer, text, name="a.md"):
    writer.write(plan_save(CodeBlock("", text), name)[1], "save")


def apply(writer, reply):
    blocks = [CodeBlock(*astuple(code)[1:]) for code in Document(reply).listings()]
    writer.write(plan_patch(blocks, Path.cwd()), "apply")


def undo(writer):
    writer.undo(writer.plan_undo(writer.kept.records()[0]))


@pytest.mark.parametrize(
    ("text", "when_finished", "when_cut"),
    [
        ("```py\ndef f():\n    retu", [False], [False]),
        ("```py\nx\n``", [False], [False]),
        ("````py\nx\n```\n", [False], [False]),
        ("```py\nx\n```", [True], [True]),
        ("```py\nx\n```\n然后：\n~~~sh\nrm -rf ./", [True, False], [True, False]),
        ("```py\n" + "x = 1\n" * 500 + "```\nDone", [True], [True]),
        ("```md\n# Title\n\n```", [True], [False]),
        ("```md\n# Title\n```sh\nls\n```\n", [False], [False]),
        ("Code:\n\n    x = 1\n    y", [True], [False]),
        ("> ```py\n> x\n\nText\n", [False], [False]),
        ("1. ```diff\n   @@\n- a\n", [False], [False]),
    ],
    ids=range(11),
)
def test_a_block_is_whole_only_if_its_end_was_seen(text, when_finished, when_cut):
    assert [code.whole for code in Document(text).listings()] == when_finished
    assert [code.whole for code in Document(text).listings(finished=False)] == when_cut


def test_half_a_block_is_not_written(writer):
    with pytest.raises(UsageError, match="incomplete"):
        plan_save(CodeBlock("", "ne", whole=False), "b.md")
    with pytest.raises(UsageError, match="incomplete"):
        apply(writer, f"```diff\n{HEAD}@@\n-old\n+ne")
    assert os.listdir() == ["a.md"] and FILE.read_text() == "old\n"


MANUAL = "# 安装\n```sh\npip\n```\nold\n  ```\nend\n"
HUNK = "@@ -1,7 +1,7 @@\n-# 安装\n+# 用法\n ```sh\n pip\n ```\n-old\n+new\n   ```\n end\n"


@pytest.mark.parametrize(
    "reply",
    [
        f"```diff\n{HEAD}{HUNK}```\nDone.",
        f"```\n{HEAD}{HUNK}```",
        f"```markdown\n{HEAD}{HUNK}```\n",
        f"````patch\n{HEAD}{HUNK}````",
        f"```diff\n{HEAD}{HUNK}```".replace("\n ```", "\n```"),
        "1. So:\n" + f"\n```diff\n{HEAD}{HUNK}```".replace("\n", "\n   "),
        "1. So:\n" + f"\n```diff\n{HEAD}{HUNK}```".replace("\n", "\n    "),
        f"\n```diff\n{HEAD}{HUNK}```".replace("\n", "\n> "),
    ],
    ids=range(8),
)
def test_a_fence_among_a_diffs_lines_does_not_end_it(writer, reply):
    FILE.write_text(MANUAL)
    apply(writer, reply)
    assert FILE.read_text() == MANUAL.replace("安装", "用法").replace("old", "new")


@pytest.mark.parametrize("header", ["@@ -3,3 +3,3 @@", "@@"])
def test_a_diff_that_a_fence_with_no_space_has_ended_is_refused(writer, header):
    FILE.write_text(MANUAL)
    with pytest.raises(UsageError, match="ended the reply's block early"):
        apply(writer, f"```diff\n{HEAD}{header}\n-pip\n+uv\n```\n-old\n+new\n```")


def test_writes_are_undone_in_turn_by_a_later_run_from_private_copies(writer, home):
    save(writer, "saved")
    save(writer, "x", "新/深/b.txt")
    apply(writer, "```diff\n--- a/a.md\n+++ /dev/null\n@@\n-saved\n```")
    copies = [writer.kept.folder, *writer.kept.folder.iterdir()]
    assert list(map(is_private, copies)) == [True] * 4
    for names, text in ((["a.md", "新"], "saved\n"), (["a.md"], "saved\n"), (["a.md"], "old\n")):
        undo(Writer(home.paths.data))
        assert (sorted(os.listdir()), FILE.read_text()) == (names, text)
    assert os.listdir(writer.kept.folder) == []


def test_undoing_keeps_the_later_edits_that_it_takes_back(writer):
    save(writer, "saved")
    FILE.write_text("mine")
    for text in ("old\n", "mine"):
        undo(writer)
        assert FILE.read_text() == text


def test_copies_are_removed_after_their_time_and_belong_to_their_project(writer, monkeypatch):
    for text, days in (("one", KEPT_DAYS + 0.1), ("two", KEPT_DAYS - 0.1)):
        save(writer, text)
        then = time.time() - days * 86_400
        os.utime(writer.kept.folder / writer.kept.latest("save").id, (then, then))
    assert len(os.listdir(writer.kept.folder)) == 1
    (writer.kept.folder / "damaged").write_text("{")
    monkeypatch.chdir("..")
    assert writer.kept.latest("save") is None and len(writer.kept.records()) == 1


def test_with_nowhere_to_keep_a_copy_only_new_files_are_written(writer):
    broken = Writer(FILE.absolute())
    with pytest.raises(WriteError, match=r"backup .* could not be saved"):
        save(broken, "new")
    save(broken, "new", "b.md")
    assert (FILE.read_text(), Path("b.md").read_text()) == ("old\n", "new\n")


def test_a_hard_link_stays_one(writer):
    os.link(FILE, "twin")
    save(writer, "n")
    assert Path("twin").read_text() == "n\n"
    undo(writer)
    assert Path("twin").read_text() == "old\n" and FILE.samefile("twin")


@pytest.mark.skipif(sys.platform != "linux", reason="Python has extended attributes on Linux alone")
def test_owner_group_and_attributes_survive_a_change_a_move_and_an_undone_deletion(writer):
    def facts(path):
        status = os.stat(path)
        return status.st_uid, status.st_gid, status.st_mode, os.getxattr(path, "user.tag")

    try:
        os.setxattr(FILE, "user.tag", b"red")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    os.chown(FILE, *((1234, 5678) if os.getuid() == 0 else (-1, max(os.getgroups(), default=-1))))
    before = facts(FILE)
    save(writer, "new")
    assert facts(FILE) == before
    apply(writer, "```diff\ndiff --git a/a.md b/b.md\nrename from a.md\nrename to b.md\n```")
    assert facts("b.md") == before
    apply(writer, "```diff\n--- a/b.md\n+++ /dev/null\n@@\n-new\n```")
    undo(writer)
    assert facts("b.md") == before


def test_git_can_apply_any_preview():
    chance = random.Random(1)
    for _ in range(40):
        words = [f"{number}\n" for number in range(chance.choice([2, 5, 500]))]
        old = chance.choices(words, k=chance.choice([0, 5, 400]))
        new = [*old, "end\n"]
        for _ in range(4):
            at, size = chance.randrange(len(new)), chance.choice([1, 3, 150])
            new[at : min(at + size, len(new) - 1)] = chance.choices(
                words, k=chance.randint(0, size)
            )
        FILE.write_text("".join(old))
        [file] = preview(plan_save(CodeBlock("", "".join(new)), "a.md")[1])
        subprocess.run(["git", "apply"], input=file.diff, text=True, check=True)
        assert FILE.read_text() == "".join(new)


def test_the_preview_of_a_large_and_repetitive_file_holds_only_what_changes():
    lines = ["{\n", '  "a": 1\n', "},\n"] * 20_000
    FILE.write_text("".join(lines))
    lines[1] = lines[30_001] = lines[-2] = '  "a": 2\n'
    [file] = preview(plan_save(CodeBlock("", "".join(lines)), "a.md")[1])
    assert (file.added, file.removed) == (3, 3)
