import pytest
from hypothesis import given
from hypothesis import strategies as st

from kimi_tui.attach.index import FileIndex
from kimi_tui.attach.mentions import as_mention, find_mentions, mention_at
from tests.attach.files import git, write


@pytest.fixture
def project():
    names = "plan.txt 报告.md 报告/a.md src/a.py app/main.py cache/a Makefile icon@2x.png a(1).txt"
    for name in (*names.split(), "my file.txt", "example/a"):
        write(name)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("请总结@报告.md的内容", ["报告.md"]),
        ("看看 @plan.txt，然后", ["plan.txt"]),
        ("(@plan.txt) [@src/a.py] （@报告.md）", ["plan.txt", "src/a.py", "报告.md"]),
        ("比较@plan.txt和@报告.md。", ["plan.txt", "报告.md"]),
        ("@src里的a.py", ["src"]),
        ("＠plan.txtを見て", ["plan.txt"]),
        ("Is @plan.txt's end in @Makefile? See @src/.", ["plan.txt", "Makefile", "src/"]),
        ('**@plan.txt** or "@src/a.py"...', ["plan.txt", "src/a.py"]),
        (
            "@src/a.py:10-40, @plan.txt: and @报告.md:3行",
            ["src/a.py:10-40", "plan.txt", "报告.md:3"],
        ),
        ('@"my file.txt:1-2" @“my file.txt”', ["my file.txt:1-2", "my file.txt"]),
        ("@icon@2x.png @a(1).txt @**/*.py.", ["icon@2x.png", "a(1).txt", "**/*.py"]),
        ("@plan.txt,@plan.txt", ["plan.txt"]),
    ],
)
def test_mentions_in_running_text(project, text, found):
    assert find_mentions(text) == (found, [])


@pytest.mark.parametrize(
    "text",
    [
        "me@plan.txt, josé@src and 张三@example.com",
        '@pytest.fixture, @app.route("/"), @app.get and @mock.patch',
        "@cache\ndef f(): ...",
        "@cache(3)",
        "```python\n@cache\nx = '@gone.py'\n```",
        "`@plan.txt` or \\@plan.txt",
        "@someone, @张三 你好, @scope/package, @types/node@20.1",
        "@https://example.com/a.pdf https://example.com/@plan.txt",
        "a @ b, 5 @ $3, @... @@ -1 +1 @@ @* @",
    ],
)
def test_what_is_no_mention(project, text):
    assert find_mentions(text) == ([], [])


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        ("see @plna.txt.", "plna.txt"),
        ("总结@报告二.md的内容", "报告二.md"),
        ("(@src/b.py:1-4)", "src/b.py:1-4"),
        ("@src/nothing, please", "src/nothing"),
        ("@./notes", "./notes"),
        ("@*.rs", "*.rs"),
        ('@"your file.pdf"', "your file.pdf"),
    ],
)
def test_what_looks_like_a_file_and_is_not_there(project, text, missing):
    assert find_mentions(text) == ([], [missing])


@pytest.mark.parametrize(
    ("before", "typed"),
    [
        ("@", ""),
        ("see (@src/a", "src/a"),
        ("请总结@报", "报"),
        ('@"my fi', "my fi"),
        ("@icon@2", "icon@2"),
        ("@a.py and", None),
        ("@a.py，然后", None),
        ("me@exa", None),
        ("`@cach", None),
        ("@a\n", None),
    ],
)
def test_the_mention_being_typed(before, typed):
    assert mention_at(before) == typed


def test_a_completed_path_is_a_mention(project):
    for path in FileIndex.build().matches("", 99):
        assert find_mentions(f"see {as_mention(path)} first").found == [path]


def test_the_closest_matches_come_first():
    paths = ["docs/a/Parser.md", "src/parser.py", "src/sparse.py", "parse/x.py", "p/a/r/s/e.c"]
    index = FileIndex([*paths, "文档/季度报告.md"])
    assert index.matches("parse", 6) == [
        *("parse/", "src/parser.py", "docs/a/Parser.md"),
        *("src/sparse.py", "parse/x.py", "p/a/r/s/e.c"),
    ]
    assert index.matches("./src/s", 1) == ["src/sparse.py"]
    assert index.matches("季报") == ["文档/季度报告.md"]
    assert index.matches("zz") == FileIndex().matches("a") == []


@given(
    st.lists(st.text("ab.报抦", min_size=1, max_size=8), unique=True),
    st.text("ab.报抦", min_size=1, max_size=4),
)
def test_a_path_matches_if_it_has_the_letters_in_order(paths, query):
    def spells(path):
        rest = iter(path)
        return all(letter in rest for letter in query)

    assert sorted(FileIndex(paths).matches(query, 999)) == sorted(filter(spells, paths))


def test_the_index_holds_what_git_does_not_ignore():
    for name in ("a.py", "a.log", ".github/a.yml", "node_modules/a.js"):
        write(name)
    assert FileIndex.build().matches("a") == ["a.py", "a.log"]
    git("init")
    write(".git/info/exclude", "*.log\nnode_modules\n")
    assert FileIndex.build().matches("a") == ["a.py", ".github/a.yml"]
