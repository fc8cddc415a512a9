import os

import pytest

from kimi_tui.core.errors import UsageError
from kimi_tui.project.block import CodeBlock
from kimi_tui.project.save import plan_save, suggest_name
from kimi_tui.project.writer import Writer
from tests.support.systems import has_mode

CODE = CodeBlock("python", "print('好')")


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project" / "snippet.js").touch()
    return tmp_path / "project"


@pytest.mark.parametrize(
    ("block", "name"),
    [
        (CodeBlock("python", "", "src/报告.py"), "src/报告.py"),
        (CodeBlock("python", "# file: src/app.py\nx = 1"), "src/app.py"),
        (CodeBlock("python", "# Uses os.path\nx = 1"), "snippet.py"),
        (CodeBlock("", "", "../up.txt"), "up.txt"),
        (CodeBlock("", "", "/srv/site.conf"), "site.conf"),
        (CodeBlock("", "", "~/.profile"), ".profile"),
        (CodeBlock("", "", "out/a.txt"), "a.txt"),
        (CodeBlock("", "", ".git/config"), "config"),
        (CodeBlock("bash", "", ".."), "snippet.sh"),
        (CodeBlock("Rust", "", "a\x1b.rs"), "snippet.rs"),
        (CodeBlock("javascript", ""), "snippet-2.js"),
        (CodeBlock("dockerfile", ""), "Dockerfile"),
        (CodeBlock("../x", ""), "snippet.txt"),
        (CodeBlock("diff", "-a\n+b", "app.py"), "changes.patch"),
    ],
)
def test_a_suggestion_stays_in_the_project(root, block, name):
    if block.name.startswith("out/"):
        (root / "out").symlink_to(root.parent)
    assert suggest_name(block, root) == name


def test_saving_makes_folders_and_keeps_a_link_and_a_mode(root, home):
    def save(block, name):
        path, plan = plan_save(block, str(root / name))
        Writer(home.paths.data).write(plan, "save")
        return path

    path = save(CodeBlock("", "old"), "a/b.py")
    path.chmod(0o750)
    (root / "link.py").symlink_to(path)
    assert plan_save(CODE, str(root / "link.py"))[1].replaces
    assert path.read_text() == "old\n"
    save(CODE, "link.py")
    assert path.read_text() == "print('好')\n" and has_mode(path, 0o750)
    assert (root / "link.py").is_symlink() and os.listdir(root / "a") == ["b.py"]
    assert save(CODE, "a") == root / "a" / "snippet.py"


@pytest.mark.parametrize(
    "name",
    ["pipe", "snippet.js/x", "x" * 300, "a\0", "d/" * 1200 + "x"],
    ids=["pipe", "file", "long", "null", "deep"],
)
def test_what_cannot_be_written_is_named(root, name):
    if name == "pipe":
        os.mkfifo(root / "pipe")
    with pytest.raises(UsageError, match="Cannot write"):
        plan_save(CODE, str(root / name))
