"""The rest of what models write: notes, tags, wide tables, code and diagrams."""

import threading

import pytest

from kimi_tui.cli.live import LiveMarkdown
from kimi_tui.config.themes import built_in_folder, load_theme
from kimi_tui.render.diagrams import drawing, pictures
from kimi_tui.render.document import Document
from kimi_tui.render.layout.viewport import Position, Viewport
from kimi_tui.render.palette import Palette
from tests.render.drawing import drawn, rows, styled
from tests.support.driving import until


def test_footnotes():
    text = "A fact[^1] and [^x].\n\n[^1]: Its **source**, which is long\n    and goes on."
    assert drawn(text, 24) == [
        *("A fact[1] and [^x].", ""),
        *("[1] Its source, which is", "    long", "    and goes on."),
    ]


def test_reference_links_work_before_their_definitions():
    text = "[The docs][D], [d][], [1][2] and a[i][d].\n\n[d]: https://d.test\n[1]: https://1.test"
    assert drawn(text, 200)[0].startswith(
        "The docs (https://d.test), d (https://d.test), [1] (https://1.test)[2] and a[i][d]"
    )
    assert drawn(text)[-2:] == ["[d]: https://d.test", "[1]: https://1.test"]
    assert rows(text)[0][0].action == "open https://d.test"


def test_a_block_is_not_settled_before_its_footnote_is_defined():
    document = Document("One `[^x]`\n\nTwo[^1]\n\nThree\n\n")
    assert document.settled() == 1
    document.append("[^1]: Note\n\n")
    assert document.settled() == 4


def test_alerts():
    text = "> [!WARNING]\n> Hot.\n\n> [!tip] Cool.\n\n> [!OTHER]"
    assert drawn(text) == ["▎ Warning", "▎ Hot.", "", "▎ Tip", "▎ Cool.", "", "▎ [!OTHER]"]
    assert styled(text, "warning") == ["▎ ", "Warning", "▎ "]


@pytest.mark.parametrize(
    "text",
    [
        "<details>\n<summary>Why</summary>\nBecause.\n</details>\nEnd",
        "<details open><summary>Why</summary>Because.</details>\n\nEnd",
        "<details>\n  <summary>\n  Why\n  </summary>\nBecause.</details>\nEnd",
    ],
)
def test_details(text):
    assert drawn(text) == ["▾ Why", "  Because.", "", "End"]


def test_tags():
    text = (
        "H<sub>2</sub>O x<sup>n+1</sup> v<sub>top</sub> 1<sup>st</sup><br/><kbd>Esc</kbd><i>x</i>"
    )
    assert drawn(text) == ["H₂O xⁿ⁺¹ v_(top) 1st", " Esc <i>x</i>"]


WIDE = "| Library | Strength | Weakness |\n|---|---|---|\n| httpx | asynchronous | dependencies |"


def test_a_table_too_wide_for_its_words_becomes_records():
    assert drawn(WIDE, 37)[2] == "httpx   │ asynchronous │ dependencies"
    assert drawn(WIDE, 30) == [
        *("─" * 30, "Library   httpx", "Strength  asynchronous", "Weakness  dependencies"),
        "─" * 30,
    ]
    assert "Weakness" in "".join(drawn(WIDE.rpartition("\n")[0], 20))


def test_a_cell_wraps_between_its_words():
    table = "| a | b |\n|-|-|\n| internationalisation matters | one two three four five six |"
    assert drawn(table, 34)[2:4] == [
        "internationalisation │ one two",
        "matters              │ three four",
    ]


@pytest.mark.parametrize(
    ("start", "language", "name"),
    [
        ('```python title="a.py"', "python", "a.py"),
        ("```python:src/a.py", "python", "src/a.py"),
        ("```a.py", "py", "a.py"),
        ("```python a.py", "python", "a.py"),
        ("**`src/a.py`**\n```python", "python", "src/a.py"),
        ("### 2. pkg/__init__.py\n\n```python", "python", "pkg/__init__.py"),
        ("文件：`a.py`\n```python", "python", "a.py"),
        ("Save this as `a.py`:\n\n```python", "python", "a.py"),
        ("```python\n# File: a.py", "python", "a.py"),
        ("```html\n<!-- web/index.html -->", "html", "web/index.html"),
        ("```sh\n#!/bin/sh\n# run.sh", "sh", "run.sh"),
        ("**Dockerfile**\n```", "", "Dockerfile"),
        ("Put `os.path` in:\n```python", "python", ""),
        ("**Node.js**\n```js", "js", ""),
        ("Create and run `a.py`:\n```sh", "sh", ""),
        ("This reads `data.csv`:\n```python", "python", ""),
        ("```python\n# see a.py for more", "python", ""),
    ],
)
def test_a_code_block_has_the_number_and_name_that_are_drawn(start, language, name):
    document = Document(f"```\nfirst\n```\n\n{start}\nx\n```")
    code = document.listings()[1]
    assert (code.number, code.language, code.name, code.source[-1]) == (2, language, name, "x")
    assert " " + " · ".join(filter(None, ("2", language, name))) in drawn(document)


def test_a_wrapped_line_of_code_is_marked_and_copied_whole():
    document = Document("```\none two three four\nfive\n```")
    assert drawn(document, 14) == [" 1", " one two", " ↳ three four", " five"]
    assert Viewport([document]).text_between(Position(0), Position(1)) == "one two three four\nfive"


@pytest.mark.parametrize("theme", ["dark", "light", "high-contrast"])
def test_a_diff_tints_its_lines(theme):
    palette = Palette(load_theme(built_in_folder() / f"{theme}.toml"))
    lines = rows("```diff\n--- a\n same\n-old\n+new, and long enough to wrap\n```", 24)[1:]
    header, same, old, new, wrapped = (
        {s.style.bgcolor for s in palette.segments(r)} for r in lines
    )
    assert header == same and new == wrapped
    assert len(same | old | new) == 3


def test_a_new_word_of_code_changes_only_its_own_line():
    document = Document("```py\na = 1\nb = 2\nc")
    before = list(document)
    document.append(" = 3")
    assert [block.text for block in document if block not in before] == ["c = 3"]


def test_a_tab_beside_wide_characters_is_measured():
    assert drawn("中\t文\tend", 14) == ["中    文", "end"]


def test_prose_keeps_a_measure_and_code_does_not():
    words = "word " * 35
    assert [len(row) for row in drawn(words, 240)] == [99, 74]
    assert len(drawn(f"```\n{words}\n```", 240)) == 2


def test_the_source_view_is_the_text_and_has_the_same_code():
    text = "# A\n\n$x^2$ **b**\n```py\n  x\n```"
    source = Document(text, "source")
    assert drawn(source) == text.split("\n")
    assert source.listings() == Document(text).listings() != []


@pytest.fixture
def asked(monkeypatch):
    """The diagrams that were drawn, each with the thread that drew it."""
    calls, draw = [], drawing.draw

    def recorded(source, width):
        calls.append((source, threading.current_thread()))
        return draw(source, width)

    monkeypatch.setattr(drawing, "draw", recorded)
    return calls


def _window(viewport):
    return "\n".join("".join(s.text for s in placed.row.spans) for placed in viewport.visible())


async def test_a_diagram_is_drawn_off_the_loop_once_it_is_closed_and_in_view(asked):
    source = "graph LR\n  Near --> Here"
    document = Document("```mermaid\ngraph LR\nFar --> Away\n```" + "\n\nline" * 40)
    document.append(f"\n\n```mermaid\n{source}\n")
    viewport, told = Viewport([document]), []
    stop = pictures.on_ready(lambda: told.append(threading.current_thread()))
    assert "Near --> Here" in _window(viewport)
    assert "Far" in viewport.text_between(Position(0), Position(1))
    document.append("```")
    viewport.visible()
    await until(lambda: told)
    stop()
    assert told == [threading.current_thread()]
    assert [(text, thread in told) for text, thread in asked] == [(source, False)]
    assert "Near" in _window(viewport) and "-->" not in _window(viewport)
    assert viewport.text_between(Position(0, len(document) - 1), Position(1)) == source


async def test_a_diagram_that_cannot_be_drawn_stays_source():
    too_wide = "sequenceDiagram\nOne->>Two: hello\nTwo->>Three: hello"
    viewport, told = Viewport([Document(f"```mermaid\n{too_wide}\n```")]), []
    viewport.width = 12
    stop = pictures.on_ready(lambda: told.append(True))
    before = _window(viewport)
    await until(lambda: told)
    stop()
    assert _window(viewport).split("\n")[1:] == before.split("\n")[1:]


@pytest.mark.parametrize(("maths_source", "formula"), [(False, "x²"), (True, "$x^2$")])
async def test_ask_draws_formulas_footnotes_and_diagrams(capsys, maths_source, formula):
    live = LiveMarkdown(maths_source)
    live.append("So $x^2$[^1]\n\n```mermaid\ngraph LR\nAsk --> Told\n```\n\n[^1]: Note")
    live.close()
    printed = capsys.readouterr().out
    assert f"So {formula}[1]" in printed and "Told" in printed and "-->" not in printed
