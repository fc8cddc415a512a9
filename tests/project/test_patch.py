import difflib
import errno
import random
import re
import subprocess

import pytest

from kimi_tui.config.paths import Paths
from kimi_tui.core.language import local, use_language
from kimi_tui.project import files as project_files
from kimi_tui.project.block import CodeBlock
from kimi_tui.project.patch.diffs import PatchError
from kimi_tui.project.patch.plan import plan_patch
from kimi_tui.project.preview import preview
from kimi_tui.project.writer import WriteError, Writer
from tests.support.systems import has_mode

APP = "import os\n\ndef one():\n    x = 0\n    return 1\n\ndef two():\n    x = 0\n    return 2\n"
HEAD = "--- a/app.py\n+++ b/app.py\n"
EDIT = HEAD + "@@\n-    return 1\n+    return 11\n"
EDITED = APP.replace("return 1", "return 11")
NEW = "--- /dev/null\n+++ b/{}\n@@ -0,0 +1 @@\n+new\n"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project" / "app.py").write_text(APP)
    return tmp_path / "project"


def plan(root, *texts):
    return plan_patch([CodeBlock("diff", text) for text in texts], root)


def apply(planned):
    Writer(Paths.find().data).write(planned, "apply")


def undoing():
    writer = Writer(Paths.find().data)
    return writer, writer.plan_undo(writer.kept.latest("apply"))


def snapshot(root):
    return {
        str(path.relative_to(root)): path.is_file() and (path.read_bytes(), path.stat().st_mode)
        for path in root.rglob("*")
    }


@pytest.mark.parametrize(
    "diff",
    [
        HEAD + "@@ -40,9 +40,2 @@\n     x = 0\n-    return 1\n+    return 11\n \n def two():\n",
        HEAD + "@@ ... @@\n     x = 0\n-    return 1\n+    return 11\n\n def two():\n\n\n",
        HEAD + "@@ -X,Y +X,Y @@ def one():\n-    return 1  \n+    return 11\n",
        HEAD + "def one():\n".join(["@@\n", "    x = 0\n-    return 1\n+    return 11\n"]),
        HEAD + "@@\n import os\n def one():\n...\n-    return 1\n+    return 11\n def two():\n",
        HEAD + "@@\n      x = 0\n-     return 1\n+     return 11\n",
        HEAD + "@@\n-return 1\n+return 11\n",
        HEAD + "-    return 1\n+    return 11\n",
        EDIT.replace("a/", "").replace("b/", "./"),
        EDIT.replace("\n", "\r\n"),
        EDIT.replace("a/app.py", "app.py.orig\t2026-01-01 10:00:00").replace("b/", ""),
        "diff --git a/app.py b/app.py\nindex 123..456 100644\n" + EDIT + "-- \n2.39.0\n",
    ],
)
def test_what_models_write_is_applied_and_previewed_as_it_really_is(root, diff):
    planned = plan(root, diff)
    [file] = preview(planned, root)
    assert (file.name, file.kind, file.added, file.removed) == ("app.py", "changed", 1, 1)
    assert file.diff.startswith(HEAD + "@@ -2,7 +2,7 @@\n")
    assert (root / "app.py").read_text() == APP
    apply(planned)
    assert (root / "app.py").read_text() == EDITED


def test_blocks_are_found_named_and_taken_in_turn(root):
    blocks = [
        CodeBlock("bash", "-x\n+y"),
        CodeBlock("diff", "-import os\n+import re\n\n+import sys", "app.py"),
        CodeBlock("", EDIT),
        CodeBlock("", EDIT),
        CodeBlock("patch", "@@\n def two():\n+    a = 1\n\n+    b = 2\n     x = 0"),
    ]
    apply(plan_patch(blocks, root))
    expected = EDITED.replace("os\n\n", "re\n\nimport sys\n")
    assert (root / "app.py").read_text() == expected.replace(
        "two():\n", "two():\n    a = 1\n\n    b = 2\n"
    )


@pytest.mark.parametrize(
    "lead", ["@@ -8,1 +8,1 @@\n", "@@ -70 +70 @@ def two():\n", "@@\n def two():\n+#\n@@\n"]
)
def test_a_line_number_a_heading_or_the_order_tells_twins_apart(root, lead):
    apply(plan(root, HEAD + lead + "-    x = 0\n+    x = 5\n"))
    assert re.findall(r"x = (\d)", (root / "app.py").read_text()) == ["0", "5"]


@pytest.mark.parametrize(
    ("diff", "message"),
    [
        (HEAD + "@@ -7 +7 @@\n-    x = 0\n+    x = 5", "matches 2 places (lines 4, 8)"),
        (HEAD + "@@\n def one():\n-    y = 0\n+    y = 1", 'has no line "y = 0"'),
        (HEAD + "@@\n def one():\n-    return 2", "not together"),
        (HEAD + "@@\n+x", "does not say where"),
        (HEAD + "@@\n-\treturn 2\n+\treturn 3", "not indented"),
        (HEAD + "@@\n-import os\n@@\n-import os\n+import re", "same lines"),
        (HEAD + "@@\n-    return 3\n+    return 2", "applied already"),
        ("--- a/gone.py\n+++ b/gone.py\n@@\n-a\n+b", "no file gone.py"),
        (NEW.format("app.py"), "exists already"),
        (NEW.format("app.py/x"), "Not a directory"),
        ("diff --git a/p.png b/p.png\nGIT binary patch\nliteral 1", "binary"),
        (NEW.format("../x"), '".."'),
        (NEW.format("out/x"), "leads out"),
        (NEW.format(".git/hooks/x"), "git's own"),
        (NEW.format("sub/.GIT/x"), "git's own"),
        (NEW.format("meta/x"), "git's own"),
        (NEW.format("GIT~1/hooks/x"), "git's own"),
        (NEW.format("sub/git~2. /x"), "git's own"),
        (NEW.format(".git::$INDEX_ALLOCATION/x"), "git's own"),
        (NEW.format(".git . :$I30:$INDEX_ALLOCATION/x"), "git's own"),
        (NEW.format("sub\\.git\\x"), "git's own"),
        (NEW.format(".g\u200cit/x"), "not a file name"),
        pytest.param(NEW.format("d/" * 1200 + "x"), "100 folders deep", id="deep"),
        ("--- a/app.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-import os", "does not list"),
        ("--- a/app.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-import re", "does not match"),
        ("--- a/app.py\n+++ /dev/null\n@@ -1 +0,0 @@\n 别的文件", "does not list"),
        ("diff --git a/app.py b/app.py\ndeleted file mode 100644", "does not list"),
        (HEAD + "@@ -5 +5 @@ def two():\n-    return 1\n+    return 3", "another part"),
        (HEAD + "@@ -4,0 +5 @@ def two():\n+    y = 1", "does not say where"),
        (NEW.replace("b/{}", "{root}/x"), "absolute"),
        ("--- a/link.py\n+++ /dev/null\n", "is a link"),
    ],
)
def test_one_bad_diff_refuses_them_all(root, diff, message):
    for link, target in {"out": root.parent, "meta": ".git", "link.py": "app.py"}.items():
        if f"/{link}" in diff:
            (root / link).symlink_to(target)
    with pytest.raises(PatchError, match=re.escape(message)):
        plan(root, NEW.format("fine.txt"), diff.replace("{root}", str(root)))
    assert not (root / "fine.txt").exists()


@pytest.mark.parametrize(
    ("blocks", "message"),
    [([CodeBlock("python", "x")], "no diff"), ([CodeBlock("diff", "-a\n+b")], "names no file")],
)
def test_a_reply_with_nothing_to_apply(root, blocks, message):
    with pytest.raises(PatchError, match=message):
        plan_patch(blocks, root)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"\xef\xbb\xbfa\r\nb\r\n", b"\xef\xbb\xbfA\r\nb\r\nc\r\n"),
        (b"a\r\nb", b"A\r\nb\r\nc"),
        (b"\xc4\xe3\r\n\x0c\na\nb  \n", b"\xc4\xe3\r\n\x0c\nA\nb  \nc\n"),
    ],
)
def test_a_file_keeps_its_mark_its_line_ends_its_other_bytes_and_its_mode(root, before, after):
    path = root / "app.py"
    path.write_bytes(before)
    path.chmod(0o751)
    apply(plan(root, HEAD + "@@\n-a\n+A\n b\n+c\n"))
    assert path.read_bytes() == after and has_mode(path, 0o751)


def test_gits_own_diff_of_every_kind_of_change_applies_and_is_undone(root):
    def git(*words):
        return subprocess.run(["git", *words], cwd=root, check=True, capture_output=True).stdout

    def files():
        return {name: state for name, state in snapshot(root).items() if ".git" not in name}

    for name, text in {"old.txt": "x\n", "q.sql": "-- a\nend", "my tool": "y\n"}.items():
        (root / name).write_text(text)
    git("init")
    git("add", ".")
    tree, before = git("write-tree").strip(), files()
    (root / "old.txt").unlink()
    (root / "q.sql").write_text("++ b\nend\n")
    (root / "my tool").chmod((root / "my tool").stat().st_mode | 0o111)
    (root / "包").mkdir()
    (root / "包" / "__init__.py").touch()
    (root / "app.py").rename(root / "包" / "应用.py").write_text(EDITED)
    git("add", "-A")
    diff, after = git("diff", "--cached", "-M", tree).decode(), files()
    git("read-tree", "--reset", "-u", tree)
    planned = plan(root, diff)
    assert sorted(file.kind for file in preview(planned, root)) == [
        *("changed", "changed", "deleted", "new", "renamed")
    ]
    apply(planned)
    assert files() == after
    writer, back = undoing()
    writer.undo(back)
    assert files() == before


def test_neither_applying_nor_undoing_overwrites_a_later_edit(root):
    planned = plan(root, NEW.format("sub/n.txt"), EDIT)
    (root / "app.py").write_text(APP + "# mine\n")
    with pytest.raises(WriteError, match=r"app\.py has changed since the preview"):
        apply(planned)
    assert list(snapshot(root)) == ["app.py"]
    apply(plan(root, NEW.format("sub/n.txt"), EDIT))
    writer, back = undoing()
    (root / "sub" / "n.txt").write_text("mine")
    edited = snapshot(root)
    with pytest.raises(WriteError, match=r"n\.txt has changed"):
        writer.undo(back)
    assert undoing()[1].edited and not back.edited
    assert snapshot(root) == edited


def test_a_folder_that_became_a_link_since_the_preview(root):
    planned = plan(root, NEW.format("sub/n.txt"))
    (root / "sub").symlink_to(root.parent)
    with pytest.raises(WriteError, match="has changed"):
        apply(planned)


def test_a_failure_halfway_restores_everything(root, monkeypatch):
    def write(path, *more, real=project_files.write_whole, **options):
        if path.name == "last":
            raise OSError(errno.ENOSPC, "No space left on device")
        real(path, *more, **options)

    before = snapshot(root)
    monkeypatch.setattr(project_files, "write_whole", write)
    with pytest.raises(WriteError, match=r"No space left on device\. Nothing was changed"):
        apply(plan(root, EDIT, NEW.format("x/y/first"), NEW.format("z/last")))
    assert snapshot(root) == before


def test_an_addition_is_not_applied_twice(root):
    diff = HEAD + "@@\n import os\n+from collections import Counter\n"
    apply(plan(root, diff))
    with pytest.raises(PatchError, match="applied already"):
        plan(root, diff)


def test_any_correct_diff_gives_exactly_its_file(root):
    chance = random.Random(1)
    words = ["a\n", "b\n", "\n", "  a\n", "a \n", "}\n", "-- x\n", "...\n", "@@\n"]
    for _ in range(400):
        old = chance.choices(words, k=chance.randrange(25))
        new = list(old)
        for _ in range(3):
            at = chance.randint(0, len(new))
            new[at : at + chance.randrange(3)] = chance.choices(words, k=chance.randrange(3))
        diff = "".join(
            difflib.unified_diff(old, new, "a/app.py", "b/app.py", n=chance.randrange(4))
        )
        if diff:
            (root / "app.py").write_text("".join(old))
            assert plan(root, diff).steps[0].after.data.decode() == "".join(new), diff


DOOR = 'function open() {\n  log("busy");\n}\n\nfunction close() {\n  log("busy");\n}\n'
METHODS = (
    "class Door:\n    def open(self):\n  X\n\n    async def close(\n        self,\n    ):\n  X\n"
)


@pytest.mark.parametrize(
    ("text", "heading"),
    [
        (DOOR, "function close() {"),
        (DOOR, "function close()"),
        (DOOR, "close"),
        (DOOR.replace(") {", ")\n{"), "function close()"),
        (DOOR.replace("open", "close_all"), "function close"),
        (DOOR.replace("close", "关门"), "function 关门() {"),
        (DOOR[:-3] + "  \n}\n", "function close() {"),
        (METHODS.replace("X", '      log("busy");'), "def close("),
        ('## 开门\nlog("busy");\n\n## 关门\nlog("busy");\n', "## 关门"),
    ],
)
def test_the_heading_is_trusted_before_the_line_number(root, text, heading):
    lines = text.split("\n")
    wrong = next(number for number, line in enumerate(lines, 1) if "busy" in line)
    old = lines[wrong - 1]
    diff = f"{HEAD}@@ -{wrong},1 +{wrong},1 @@ {heading}\n-{old}\n+{old.replace('busy', 'shut')}"
    (root / "app.py").write_text(text)
    apply(plan(root, diff))
    assert re.findall("busy|shut", (root / "app.py").read_text()) == ["busy", "shut"]
    with pytest.raises(PatchError, match="applied already"):
        plan(root, diff)


@pytest.mark.parametrize("context", range(4))
def test_gits_headings_never_move_its_hunks(root, context):
    chance = random.Random(context)
    words = ["def a():\n", "def b():\n", "    x = 0\n", "    x = 0\n", "\n", "# c\n", "Y = 1\n"]
    for _ in range(25):
        old = chance.choices(words, k=30)
        new = [chance.choice(words) if chance.random() < 0.1 else line for line in old]
        (root / "app.py").write_text("".join(old))
        (root / "new").write_text("".join(new))
        command = ["git", "diff", "--no-index", f"-U{context}", "app.py", "new"]
        if diff := subprocess.run(command, cwd=root, capture_output=True, text=True).stdout:
            [step] = plan(root, diff.replace("b/new", "b/app.py")).steps
            assert step.after.data.decode() == "".join(new), diff


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            HEAD + "@@\n-gone\n+new\n",
            "app.py：第 1 处改动（共 1 处）无法应用。"
            "它与文件不符：文件中没有“gone”这一行。请让模型重新给出 diff。",
        ),
        (
            EDIT.replace("app.py", "lost.py"),
            "{root} 中没有文件 lost.py。请让模型给出正确的路径。",
        ),
        (
            HEAD + "GIT binary patch\n",
            "回复中的补丁修改了二进制文件。请让模型给出文本的 unified diff。",
        ),
    ],
    ids=["hunk", "file", "format"],
)
def test_a_refusal_is_shown_in_the_users_language(root, text, said):
    use_language("zh")
    with pytest.raises(PatchError) as refusal:
        plan(root, text)
    assert local(refusal.value.args[0]) == said.format(root=root.resolve())
