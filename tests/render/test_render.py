import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len

from kimi_tui.render.document import LONG_LINE, Document
from kimi_tui.render.layout.viewport import Position, Viewport
from tests.render.drawing import code_blocks, drawn, rows, styled

CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def test_a_document_of_every_kind_of_block():
    text = (
        "# Title\n\nSome **bold** text\nand [a link](https://example.com).\n\n"
        "1. one\n   - inner\n\n     ```sh\n     ls\n     ```\n1. two\n\n- [x] done\n\n"
        "> quoted\n> > deeper\n\n| a | 数 |\n|---|--:|\n| x \\| y | 1 |\n\n---\nEnd\n==="
    )
    assert drawn(text, 40) == [
        *("Title", "", "Some bold text", "and a link (https://example.com).", ""),
        *("1. one", "   • inner", "", "      1 · sh", "      ls", "2. two", "", "☑ done", ""),
        *("▎ quoted", "▎ ▎ deeper", "", "a     │ 数", "──────┼───", "x | y │  1", ""),
        *("─" * 40, "End"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "[/INST] list[int] List<T> <b>x</b> [bold]y[/bold]",
        "$5 and $10, or $5-$10",
        r"$a_1 * b_2 * c$ \(x_i \\ y_i\) \[a*b*c\] $$\{a\}_*$$",
        "$$\n- a_1 \\\\\n# b * c *\n$$",
        "\\[\nx_1 = \\frac{a}{b}\n\\]",
        "[1]: https://example.com",
    ],
)
def test_text_that_only_looks_like_markup_is_kept(text):
    assert [row.strip() for row in drawn(Document(text, maths_source=True))] == text.split("\n")


def test_styles():
    assert styled("**注意：**这是", "bold") == ["注意："]
    assert styled("$5 and $10 but $x^2$", "formula") == ["x²"]
    assert styled("```python\ndef f(): pass\n```", "keyword") == ["def ", "pass"]
    assert styled("see https://example.com/a_b.", "link") == ["https://example.com/a_b"]


def test_a_long_string_in_long_code_stays_a_string():
    code = "x = 1\n" * 14 + '"""\n' + "if only\n" * 30 + '"""\nif x: pass'
    assert styled(f"```python\n{code}\n```", "keyword") == ["if ", "pass"]
    assert code_blocks(Document(f"- a\n  ```py\n  {code.replace(chr(10), chr(10) + '  ')}")) == [
        ("py", code)
    ]


def test_controls_are_shown_and_never_sent():
    text = (
        "a\x1b]52;c;eA==\x07 &#x202e;\u202e\x00\u2028\x9b `\x1b[2J` [x](\x1b)\n```\x1b\n\x1b\n```"
    )
    shown = "".join(drawn(text, 200))
    assert not CONTROLS.search(shown)
    assert "␛]52;c;eA==␇ <U+202E><U+202E>␀<U+2028><U+009B>" in shown


@pytest.mark.parametrize("opener", ["> ", "- ", "1. ", "[", "![", "*", "*a ", "(", "\\("])
def test_deep_nesting_loses_nothing(opener):
    assert "core" in "".join(row.lstrip("▎ ") for row in drawn(opener * 1000 + "core"))


@pytest.mark.parametrize(
    "text",
    [
        "```py\n" + "x = 1\n" * 5000,
        "|a|b|\n|-|-|\n" + "|1|2|\n" * 500,
        "- item\n" * 2000,
        "Some **bold words** here. " * 8000,
        "中文没有空格" * 20000,
    ],
    ids=["code", "table", "list", "paragraph", "cjk"],
)
def test_no_block_is_large_and_the_pieces_join_up(text):
    document = Document(text)
    assert max(len(block.text) for block in document) <= LONG_LINE
    copied = Viewport([document]).text_between(Position(0), Position(1))
    assert re.sub(r"\W|py", "", copied) == re.sub(r"\W|py", "", text)
    assert "**" not in copied
    assert ("\n" in copied) == ("\n" in text)


_PIECES = st.sampled_from(
    [
        *("\n", "\n", "\n\n", "\r\n", " ", "  ", "    ", "\t", "word", "中文，", "👩‍💻", "é", "# "),
        *("- ", "1. ", "> ", "```", "```py\n", "~~~", "|a|b|\n", "|-|:-:|\n", "|", "---", "==="),
        *("**", "*", "`", "[x](y)", "$$", "$", "\\[", "\\]", "\x1b", "long. " * 300, "l\n" * 20),
        *(
            "<details>",
            "</details>",
            "<summary>",
            "> [!TIP]",
            "x = {\n",
            "```md\n",
            "\\begin{align}",
        ),
    ]
)
_TEXTS = st.lists(_PIECES | st.text(max_size=3), max_size=40).map("".join)


@settings(max_examples=400)
@given(_TEXTS, st.lists(st.integers(1, 40), min_size=1), st.sampled_from(["markdown", "plain"]))
def test_however_a_stream_is_split_it_draws_as_the_whole_text(text, steps, mode):
    streamed, at = Document(mode=mode), 0
    for step in steps:
        streamed.append(text[at : at + step**2 // 9 + 1])
        at += step**2 // 9 + 1
        settled = list(streamed)[: streamed.settled()]
        assert settled == list(Document(text, mode))[: len(settled)]
    streamed.append(text[at:])
    assert rows(streamed) == rows(Document(text, mode))


@settings(max_examples=400)
@given(_TEXTS, st.integers(12, 90))
def test_rows_fit_hold_no_control_and_lose_no_word(text, width):
    shown = drawn(text, width)
    assert all(cell_len(row) <= width and not CONTROLS.search(row) for row in shown)
    outside_fence_lines = re.sub(r"(```|~~~).*", "", text)
    assert "".join(shown).count("中") >= outside_fence_lines.count("中")


def _blocks(children):
    def listed(marker, items):
        pad = "\n" + " " * len(marker)
        return "\n".join(marker + item.replace("\n", pad) for item in items)

    body = st.lists(children, min_size=1, max_size=3).map("\n\n".join)
    items = st.lists(body, min_size=1, max_size=3)
    quote = body.map(lambda text: "> " + text.replace("\n", "\n> "))
    return quote | st.builds(listed, st.sampled_from(["- ", "* ", "1. ", "10) "]), items)


_LEAVES = ["text", "two\nlines", "## head", "```py\nif a:\n\n    - b\n```", "|h|\n|-|\n|c|"]


@settings(max_examples=200)
@given(st.lists(st.recursive(st.sampled_from(_LEAVES), _blocks), max_size=4).map("\n\n".join))
def test_ordinary_markdown_has_the_structure_that_markdown_it_finds(text):
    expected, depth = [], 0
    for token in MarkdownIt().enable("table").parse(text):
        depth += token.nesting * token.type.startswith(("list_item", "blockquote"))
        if token.type in ("inline", "fence"):
            expected.append((token.content.strip(), depth > 0))
    assert [(b.text.strip("|"), bool(b.first)) for b in Document(text)] == expected


def _numbered(count):
    return Document("\n\n".join(f"p{n} " + "word " * 30 for n in range(count)))


def _top(viewport):
    return "".join(span.text for span in viewport.visible()[0].row.spans)


def test_the_window_follows_the_end_only_from_the_end():
    document = _numbered(50)
    viewport = Viewport([document])
    viewport.scroll(-10)
    before = viewport.visible()
    document.append("\n\nnews")
    assert viewport.visible() == before
    viewport.scroll(100)
    document.append("\n\nlatest")
    assert viewport.visible()[-1].text == "latest"


def test_the_top_row_survives_changes_of_width():
    viewport = Viewport([Document(" ".join(f"w{n}" for n in range(500)) + "\n\nend" * 50)])
    viewport.jump(Position(0, 0, viewport.items[0].text.index("w200")))
    first = _top(viewport)
    for viewport.width in (33, 120, 61):
        assert "w200" in _top(viewport).split()
    viewport.width = 80
    assert _top(viewport) == first


def test_only_what_is_visible_is_scanned():
    class Untouchable:
        def __len__(self):
            raise AssertionError("an item out of view was read")

    viewport = Viewport([_numbered(30), Untouchable(), _numbered(30)])
    assert len(viewport.visible()) == 24
    viewport.jump(Position(0))
    assert _top(viewport).startswith("p0 ")
