import json
import textwrap
from pathlib import Path

import pytest

from kimi_tui.render.maths.formulas import display, inline, mathml
from kimi_tui.render.maths.tree import MAX_CHARACTERS, MAX_DEPTH, MAX_ROWS
from kimi_tui.render.wrap import width_of

SAMPLES = Path(__file__).parents[3] / "shared" / "samples" / "formulas.jsonl"

LINES = {
    # fractions
    r"\frac{a+b}{c}": "(a+b)/c",
    r"\frac{1}{2}x": "(1/2)x",
    r"\frac{1}{2x}": "1/(2x)",
    r"a/\frac{b}{c}": "a/(b/c)",
    r"x \div -\frac12": "x ÷ −(1/2)",
    r"\frac{a}{b}^2": "(a/b)²",
    r"2\frac12 + 2\frac12 x": "2 1/2 + (2 1/2)x",
    r"\frac{dy}{dx} = \frac{1}{dx}": "dy/dx = 1/(dx)",
    r"\frac{\sin x}{x} + \sin\frac{x}{2}": "(sin x)/x + sin(x/2)",
    r"\frac{|a|+|b|}{|c|}": "(|a|+|b|)/|c|",
    r"\frac{\langle a| + |b\rangle}{2}": "(⟨a|+|b⟩)/2",
    r"\frac{1}{n(n+1)} + \frac{1}{f(x)}": "1/(n(n+1)) + 1/f(x)",
    r"{a+b \over c} + \binom{n}{k}": "(a+b)/c + C(n, k)",
    r"\left. \frac{x^3}{3} \right|_0^1": "(x³/3)|₀¹",
    # scripts and roots
    r"e^{i\pi} + x_{n+1}^2": "e^(iπ) + xₙ₊₁²",
    r"x_b y + x_{by} + x_b^2": "x_b y + x_(by) + x²_b",
    r"\frac{e^\theta}{2}": "e^(θ)/2",
    r"{x^2}^3 + x^{2^3}": "(x²)³ + x^(2³)",
    r"f''(x) = 90^\circ": "f′′(x) = 90°",
    r"\sqrt{a+b} + \sqrt{2}x + \sqrt{2x}": "√(a+b) + √2 x + √(2x)",
    r"2\sqrt[n]{x} + \sqrt[q]{x}": "2(ⁿ√x) + x^(1/q)",
    r"\int_0^\infty e^{-x} dx": "∫₀^∞ e⁻ˣ dx",
    r"\sum_{\substack{i \\ j}} a": "∑_(i; j) a",
    # spacing
    r"-x=a-(-b)\cdot-c": "−x = a − (−b) · −c",
    r"\sin x\cos(y)+\log_2n": "sin x cos(y) + log₂ n",
    r"\operatorname*{arg\,max}_x f": "arg maxₓ f",
    r"f(1,2)=1,000+1{,}5": "f(1, 2) = 1,000 + 1,5",
    r"\text{if } -1<|-x|": "if −1 < |−x|",
    r"a\equiv b\pmod{n}": "a ≡ b (mod n)",
    r"E=mc^2\tag{1}": "E = mc²   (1)",
    # what is typed as prose
    r"50% + 20\% = $5": "50% + 20% = $5",
    r"6 \times 10^23 \text{mol}^-1": "6 × 10²³ mol⁻¹",
    r"{a+b}^2 + \{\, x \,\}": "(a + b)² + {x}",
    r"S = {1, 2}": "S = {1, 2}",
    r"\text{速度 $v_0$ is \textbf{high}}": "速度 v₀ is high",
    # marks and fonts
    r"a\not=b\not\in C": "a ≠ b ∉ C",
    r"\bar x + \overline{AB} + \overline{A+B}": "x\u0304 + A\u0305B\u0305 + bar(A+B)",
    r"\overline{x^2} - \overline{x}^2": "bar(x²) − x\u0304²",
    r"\cancel{2} + \cancel{a+b}": "2\u0336 + cancel(a+b)",
    r"\mathbb{R} \ni \mathbb{E}[\mathbf{v}] = v_1": "ℝ ∋ E[v] = v₁",
    r"\mathcal{F}(f) = F": "ℱ(f) = F",
    r"\overset{2}{x} \overset{?}{=} y": "overset(x; 2) =^? y",
    r"\underbrace{a+b}_{n}": "underbrace(a + b; n)",
    r"A \xrightarrow{f} \boxed{B}": "A ─[f]→ ⟦B⟧",
    r"\ce{2H2 + SO4^2- -> H2O(l)}": "2H₂ + SO₄²⁻ → H₂O(l)",
    # tables
    r"\left[\begin{array}{c|c} 1 & 2 \\ 3 & 4 \end{array}\right]": "[1 | 2; 3 | 4]",
    r"\begin{cases} 1, & x>0 \\ 0 & \text{else} \end{cases}": "{1, x > 0; 0, else}",
    r"\begin{aligned} a &= b \\ &\quad + c \\ &= d \end{aligned}": "a = b + c = d",
    r"\begin{aligned} & x = 1 \\ & -y = 2 \end{aligned}": "x = 1; −y = 2",
}


@pytest.mark.parametrize("tex", LINES)
def test_one_line_keeps_the_meaning(tex):
    assert inline(tex) == LINES[tex]


PICTURES = {
    r"x = \frac{-b \pm \sqrt{b^2-4ac}}{2a}": """
                  ________
            -b ± √b² - 4ac
        x = ──────────────
                  2a
    """,
    r"\sum_{i=1}^n \left(\frac{a}{b}\right)^2 + \int_0^1 e^{i\pi}": """
         n  ⎛ a ⎞²   ⌠1  iπ
         ∑  ⎜───⎟  + ⎮  e
        i=1 ⎝ b ⎠    ⌡0
    """,
    r"\sqrt[3]{\frac{\frac ab}{c}}": """
          ┌─────
          │  a
          │ ───
        ³ │  b
          │─────
         ╲│  c
    """,
    r"f = \begin{cases} \frac{路程}{t} & \text{如果 } t > 0 \\ 0 & \text{其他} \end{cases}": """
            ⎧ 路程
            ⎪ ────   如果 t > 0
        f = ⎨  t
            ⎪
            ⎩ 0      其他
    """,
    r"\begin{aligned} a + b &= c \tag{1} \\ &= -d \end{aligned}": """
        a + b = c     (1)
              = -d
    """,
    r"\begin{array}{r|rr} 4 & 1 & -4 \\ \hline & 10 & 0 \end{array}": """
        4 │  1  -4
        ──┼───────
          │ 10   0
    """,
    r"\boxed{\overline{AB}} = \underbrace{1+1}_{n} \xrightarrow[b]{a} \binom nk": """
        ┌────┐
        │ __ │          a  ⎛n⎞
        │ AB │ = 1 + 1 ──→ ⎜ ⎟
        └────┘   ╰─┬─╯  b  ⎝k⎠
                   n
    """,
}


def picture(text):
    return tuple(textwrap.dedent(text).replace("-", "−").strip("\n").split("\n"))


@pytest.mark.parametrize("tex", PICTURES)
def test_display_is_set_in_two_dimensions(tex):
    assert display(tex, 80) == picture(PICTURES[tex])


def test_a_wide_formula_breaks_only_at_relations_and_between_statements():
    chain = "f(x) = a + b + c = (d = e) + g"
    assert display(chain, 20) == ("f(x) = a + b + c", "     = (d = e) + g")
    assert display(chain, 15) == ("f(x)", "  = a + b + c", "  = (d = e) + g")
    assert display(chain, 6) is None
    assert display(r"a = 1, \quad b = 2 + 3", 14) == ("a = 1,", "b = 2 + 3")
    assert display(r"\boxed{aaa = bbb}", 11)[1:3] == ("│ aaa     │", "│   = bbb │")
    steps = r"\begin{aligned} a + b + c &= d \\ &= e + f + g \end{aligned}"
    assert display(steps, 14) == ("a + b + c = d", "  = e + f + g")


def test_a_wide_formula_falls_back_to_one_line():
    assert display(r"\frac{a+b+c+d+e}{2}", 14) == ("(a+b+c+d+e)/2",)


@pytest.mark.parametrize(
    "tex",
    [
        *("", " ", "\\", r"\unknown x", r"\text{\unknown}", r"\href{https://a.example}{x}"),
        *(r"\frac{a}", r"\frac{a}{}", "a}b", "{a", "x^", "x^a^b", "a & b", "a % b", "a # b"),
        *(r"\left( a", r"a \right)", r"\left x \right)", r"\sqrt[3{x}", r"\not\perp"),
        *(
            "2^10",
            "e^-2x",
            "sqrt{x+1}",
            r"x \tag{1} \tag{2}",
            "e^(x+1)",
            r"\sqrt(x)",
            "x_max",
            r"\ce{A ->[x] B}",
            "a\x1b[31m",
        ),
        r"\begin{matrix} a \end{cases}",
        r"\begin{tikzcd} a \end{tikzcd}",
        r"\begin{array}{c@{x}c} a & b \end{array}",
        r"\begin{array}{cc} a & b \\ \cline{1-1} c & d \end{array}",
    ],
)
def test_what_cannot_be_set_faithfully_stays_source(tex):
    assert (inline(tex), display(tex, 80), mathml(tex, block=True)) == (None, None, None)


def test_one_line_cannot_show_a_rule_between_rows():
    assert inline(r"\begin{array}{r} 1 \\ \hline 2 \end{array}") is None


@pytest.mark.parametrize(("left", "right"), [(r"\sqrt{", "}"), ("(", ")"), (r"\left(", r"\right)")])
def test_depth_is_limited(left, right):
    assert inline(left * (MAX_DEPTH - 1) + "x" + right * (MAX_DEPTH - 1))
    assert inline(left * (MAX_DEPTH + 1) + "x" + right * (MAX_DEPTH + 1)) is None


def test_size_is_limited():
    assert inline("x" * MAX_CHARACTERS)
    assert inline("x" * (MAX_CHARACTERS + 1)) is None
    assert display(r"x \\ " * MAX_ROWS, 80)
    assert display(r"x \\ " * (MAX_ROWS + 1), 80) is None


@pytest.mark.skipif(not SAMPLES.exists(), reason="the sample files are absent")
def test_real_formulas_are_drawn():
    samples = [json.loads(line) for line in SAMPLES.read_text("utf-8").splitlines()]
    drawn = [
        display(sample["tex"], 100) if sample["display"] else inline(sample["tex"])
        for sample in samples
    ]
    assert sum(map(bool, drawn)) >= 0.99 * len(samples)
    assert all(width_of(row) <= 100 for rows in drawn if isinstance(rows, tuple) for row in rows)
