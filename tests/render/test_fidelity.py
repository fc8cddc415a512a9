"""Drawing never changes what the model said."""

import pytest

from kimi_tui.render.document import Document
from tests.render.drawing import code_blocks, drawn, rows, styled

KEPT = [
    *("4*3*2*1", "2*x + 3*y", "(a+b)*(c+d)*(e+f)", "a[i]*b[j] + c[i]*d[j]", "α*β*γ", "f(x)*g(x)*2"),
    *("x**2 + y**2", "(a)**2 + (b)**2", "2**n - 2**k", "f(*args, **kwargs) and g(*a, **k)"),
    *("解为x*，值为y*。", "A*算法和B*树", "体积=长*宽*高", "单价*数量*折扣", "长**2 + 宽**2"),
    *("pkg/__init__.py", "__init__ and __main__", "self.__dict__", "_WIN32 or __linux__"),
    *("a_{i} + b_{j}", "snake_case_name", "fill in (___) and (___)", "138****1234 or 139****5678"),
    *("src/*.py, test/*.js", "src/**/a/**/b", "**/*.py and **/*.js", "**/node_modules/**"),
    *("/* one */ x /* two */", ".*foo.* matches", "COUNT(*) over COUNT(*)", "int *p, char* q"),
    *(
        '"*" or "*"',
        "a[*].b[*]",
        "* * * * * /bin/job",
        "* * * * *",
        "*/5 * * * */2",
        "3~~5 or 6~~8",
    ),
    *(r"C:\Users\me\.config\*.txt", r"\\server\share", r"^\d+\.\d+$", r"C:\_old", r"¯\_(ツ)_/¯"),
    *("handlers[name](event)", "[](int x) { }", "grid[i][j]", "<std::vector> <xsl:template>"),
    *("[^a-z]: not a letter", "[^0-9] and [^1]", "the <br> tag", "<sub>unclosed", "<summary>x"),
    *(">>> print(1)", ">= 5", ">50% of them", "1) first", "+ 3", "~~~~~^^^^\nnext"),
    "<details> is an element",
    "make \\\n  all",
]
MONEY = [
    *('mv "$old" "$new"', '"$old" "$', "${name}.$", "$TOTAL_SIZE\\nFree: $FREE"),
    "Cost: $$\nFood: $$",
    *("$5 to $10", "$5-$10", "$5/$10", "from $1,000.50 to $2k", "US$5 or CA$7", "5$ or 10$"),
    *("5 $ or 10 $", "价格从$5到$10不等", "$5 (in US$)", "$HOME/$USER", "$PATH:$HOME", "${a}${b}"),
    *("cheap ($$) or dear ($$)", "$$ or $$$", "$$ is the shell's PID", "$5 \\times 3 = $15"),
]


@pytest.mark.parametrize("text", KEPT + MONEY)
def test_the_characters_are_kept(text):
    assert drawn(text, 100) == text.split("\n")
    assert not styled(text, "maths") + styled(text, "formula")


@pytest.mark.parametrize(
    ("text", "role", "marked"),
    [
        ("an *aside*, (*two words*) and _this_.", "italic", ["aside", "two words", "this"]),
        ("这是*重点*内容，*注意*：", "italic", ["重点", "注意"]),
        ("*so 2*3 is 6*", "italic", ["so 2*3 is 6"]),
        ("**4*3*2** and __two words__", "bold", ["4*3*2", "two words"]),
        ("**Note:**text, **F**ast, **.env**, **src/**", "bold", ["Note:", "F", ".env", "src/"]),
        ("用Python**非常**简单，**“引号”**也行", "bold", ["非常", "“引号”"]),
        ("**$5** or **$10**, ***both***", "bold", ["$5", "$10", "both"]),
        ("**pkg/__init__.py**", "bold", ["pkg/__init__.py"]),
        ("~~old~~ new", "strike", ["old"]),
    ],
)
def test_emphasis_that_is_meant_is_drawn(text, role, marked):
    assert styled(text, role) == marked


def test_escapes_that_are_meant_are_dropped():
    assert drawn(r"\*a\* my\_name \$5 \[1\] 2\. x") == ["*a* my_name $5 [1] 2. x"]


@pytest.mark.parametrize(
    "code",
    [
        "def f(x):\n    if x:\n        return 1\n\n    # the rest\n    return 2",
        "# add them\ntotal = a*b\n\n# show it\nprint(total)",
        "for (;;) {\n  if (x) {\n    go();\n    s = `a` + '<br>' + *p*;\n  }\n}",
        "root\n  child\n    leaf",
    ],
)
def test_code_without_a_fence_keeps_its_shape(code):
    assert drawn(f"Try this.\n\n{code}") == ["Try this.", "", *code.split("\n")]


def test_dashes_under_a_sentence_are_a_rule():
    assert drawn("That is all.\n---\nMore", 12) == ["That is all.", "", "─" * 12, "More"]


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        ("$P(A|B)$", "$P(A|B)$"),
        (r"\(|x| + |y|\)", r"\(|x| + |y|\)"),
        (r"$\|x\|$", r"$\|x\|$"),
        ("`int | None`", "int | None"),
        (r"`a \| b`", "a | b"),
        ("``a || `b` ``", "a || `b` "),
        ("P(A|B)", "P(A|B)"),
        ("$5", "$5"),
    ],
)
def test_a_bar_inside_a_cell_does_not_split_it(cell, shown):
    table = Document(f"| {cell} | b |\n|---|---|\n| {cell} | $6 |", maths_source=True)
    header, _, row = ([part.strip() for part in line.split("│")] for line in drawn(table))
    assert (header, row) == ([shown.strip(), "b"], [shown.strip(), "$6"])


@pytest.mark.parametrize(
    ("language", "inner"),
    [
        ("markdown", "# Title\n\n```python\nx = 1\n```\n\nMore\n\n```sh\nls\n```"),
        ("markdown", "## Use\n\n```\nmake\n```"),
        ("markdown", "# Only a title"),
        ("markdown", "A blank line at the end\n"),
        ("md", "Run:\n```\nmake\n```\nDone"),
        ("markdown", "1. Step\n   ```sh\n   ls\n   ```"),
        ("", "Answer as\n```json\n{}\n```"),
        ("python", 'PROMPT = """\n```json\n{}\n```\n"""'),
        ("sh", "cat > a.md <<EOF\n```js\n1\n```\nEOF"),
    ],
)
def test_a_fence_inside_a_fence_is_content(language, inner):
    document = Document(f"```{language}\n{inner}\n```\n\n**After**")
    assert code_blocks(document) == [(language, inner)]
    assert styled(document, "bold") == ["After"]


def test_code_that_leaves_its_list_item_is_still_code():
    assert code_blocks(Document("1. Run\n   ```sh\nls *a*\n   ```\n2. Go")) == [("sh", "ls *a*")]


@pytest.mark.parametrize(
    ("before", "address", "after"),
    [
        ("See ", "https://example.org/wiki/Mercury_(planet)", "."),
        ("(see ", "https://example.org/wiki/C_(language)#History", ")"),
        ("(", "https://example.org/a", "), then"),
        ("见", "https://example.org/wiki/水星_(行星)", "。"),
        ("", "https://example.org/item/C语言/105958", "，好"),
        ("", "https://example.org/s?q=水星&p=1", ""),
        ("请访问", "https://example.org", "获取信息"),
        ("请看", "https://example.org/docs", "了解详情"),
        ("", "https://example.org/wiki/Gödel's_theorem", ""),
        ("", "https://example.org/pkg/__init__.py?a[]=1&copy;b", " x"),
    ],
)
def test_a_bare_link_is_whole(before, address, after):
    text = before + address + after
    assert drawn(text, 100) == [text]
    assert {span.action for row in rows(text, 100) for span in row} - {""} == {f"open {address}"}


def test_a_bare_link_leaves_the_markup_round_it():
    assert styled("**https://example.org/a**，好", "bold") == ["https://example.org/a"]
