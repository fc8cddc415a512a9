"""Formulas within an answer: their delimiters, wrapping, streaming and copying."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kimi_tui.render.document import Document
from kimi_tui.render.layout.blocks import layout
from kimi_tui.render.layout.marks import hit, mark
from kimi_tui.render.layout.viewport import Viewport
from kimi_tui.render.maths.formulas import display, inline
from tests.render.drawing import drawn, rows, styled


def picture(tex, width=60):
    return [f"  {row}".rstrip() for row in display(tex, width - 2)]


@pytest.mark.parametrize("source", ["$x^2$", r"\(x^2\)", "$ x^2 $", "$$x^2$$", r"\[x^2\]"])
def test_inline_delimiters(source):
    assert drawn(f"For $5, {source} or 解为{source}。") == ["For $5, x² or 解为x²。"]
    assert drawn(Document(f"So {source}.", maths_source=True)) == [f"So {source}."]


@pytest.mark.parametrize(
    "source", ["$$x^2$$", "$$\nx^2\n$$", "\\[\nx^2\n\\]", "$$\n\nx^2\n\n$$", "$$ x^2\n$$"]
)
def test_display_delimiters(source):
    text = f"Before\n{source}\n**After**"
    assert drawn(text) == ["Before", "", *picture("x^2"), "", "After"]


@pytest.mark.parametrize(
    "tex", ["|x| + |y|", "ab\n\n+ cd", "a\n=\nb\n-\n1", "\\text{so we get}\n\n= 1", "总价 = 单价"]
)
def test_lines_of_a_formula_that_look_like_markdown(tex):
    assert drawn(f"$$\n{tex}\n$$\nEnd") == [*picture(tex), "", "End"]


def test_punctuation_may_end_an_inline_formula():
    assert drawn("Take $x_1,$ then $y =$ 2") == ["Take x₁, then y = 2"]


def test_a_formula_may_open_after_words_or_close_before_them():
    assert drawn("So $$\nx^2\n$$\n**End**") == ["So", "", *picture("x^2"), "", "End"]
    assert drawn("$$\nx^2\n$$ is **all**") == [*picture("x^2"), "", "is all"]


@pytest.mark.parametrize("name", ["align", "align*", "equation", "gather"])
def test_a_bare_environment_is_a_display_formula(name):
    tex = f"\\begin{{{name}}}\na = b \\\\\n\n- c = d\n\\end{{{name}}}"
    [formula, after] = Document(f"{tex}\nAfter")
    assert (formula.kind, formula.text, formula.whole, after.text) == ("maths", tex, True, "After")


@pytest.mark.parametrize("opener", ["$$", "$$\nx = 1", "$$ x = 1", "\\[", "\\[TODO] fix", "\\[ a"])
@pytest.mark.parametrize(
    "rest",
    ["\n\nSo **this** holds.", "\nSo **this** holds.", "\n\n## this", "\n\n- **this**", "\n# this"],
)
def test_an_unclosed_opener_swallows_nothing(opener, rest):
    text = f"{opener}{rest}\n\n$$\nx^2\n$$\n\nEnd"
    assert styled(text, "bold") == ["this"]
    assert drawn(text)[-3:] == [*picture("x^2"), "", "End"]


def test_what_cannot_be_drawn_is_its_source():
    assert drawn(r"So $\frac{a_1*b_2*c}{\nosuch$ holds") == [r"So $\frac{a_1*b_2*c}{\nosuch$ holds"]
    assert drawn("$$\n\\nosuch{x\n$$") == ["  $$", "  \\nosuch{x", "  $$"]


@pytest.mark.parametrize("lead", ["word ", "汉字"])
def test_an_inline_formula_moves_whole_to_the_next_row(lead):
    formula = inline("a + b = c + d")
    for count in range(12):
        assert any(formula in row for row in drawn(lead * count + "$a + b = c + d$, so", 24))


@pytest.mark.parametrize(
    "text",
    [
        "So $a + b^2$ and $$c + d^2$$ cost $5-$10 or $5 to $9.",
        "So \\(a + b^2\\)\n\n$$\na + b^2\n\n+ c\n$$\n\n\\[ c + d^2 \\]\n\n$$a + b^2$$",
    ],
)
def test_a_stream_shows_no_drawing_but_the_final_ones(text):
    final, streamed = set(styled(text, "formula")), Document()
    assert len(final) >= 2
    for character in text:
        streamed.append(character)
        assert set(styled(streamed, "formula")) <= final


def _select(document, first, last, width=60):
    """The text copied by a drag between two cells, each a row and a column."""
    viewport = Viewport([document])
    viewport.width = width
    start, end = (viewport.visible()[y] for y, _ in (first, last))
    return viewport.text_between(
        start.position._replace(offset=hit(start.row, first[1])[0]),
        end.position._replace(offset=hit(end.row, last[1])[1]),
    )


def test_copying_any_part_of_a_drawing_gives_its_tex():
    document = Document("If $x^2$ or \\(y^2\\) then\n\n$$\nz^2\n$$")
    assert drawn(document)[0] == "If x² or y² then"
    assert _select(document, (0, 4), (0, 9)) == "$x^2$ or \\(y^2\\)"
    assert _select(document, (0, 12), (2, 2)) == "then\n\n$$\nz^2\n$$"
    assert _select(Document("|a|b|\n|-|-|\n|$x^2$|end|"), (2, 0), (2, 6)) == "$x^2$\ten"
    marked = mark(rows(document)[0], 4, 5, "selection")
    assert [span.text for span in marked if "selection" in span.style] == ["x²"]


_WORDS = ["a", "word ", "汉字，", " $x^2$ ", " \\(a + b + c + d + e + f\\) ", "\n", "<kbd>K</kbd>"]


@given(st.lists(st.sampled_from(_WORDS), max_size=25).map("".join), st.integers(8, 40))
def test_every_span_knows_its_place_in_the_copied_text(text, width):
    for block in Document(text):
        laid = layout(block, width)
        keys = [row.key for row in laid.rows]
        assert keys == sorted(set(keys))
        for span in (span for row in laid.rows for span in row.spans if span.at >= 0):
            assert laid.text.startswith(span.source or span.text, span.at)


def test_a_column_is_as_wide_as_its_drawn_formula():
    assert drawn("|a|b|\n|-|-|\n|$x^2$|c|")[1:] == ["───┼───", "x² │ c"]
