"""Seeded random formulas: nothing is lost, one line has the same value, and nothing raises."""

import cmath
import random
import re
import unicodedata
from collections import Counter
from xml.etree import ElementTree

from kimi_tui.render.maths.formulas import display, inline, mathml
from kimi_tui.render.wrap import width_of

LEAVES = [*"abqxyzABCQ0123456789αθ", "速"]
# Each @ takes a smaller formula.
SHAPES = r"""
@+@ ; @-@ ; @=@ ; @\,@ ; @,\quad @ ; -@ ; (@) ; |@| ; {@}^{@} ; {@}_{@} ; {@}_{@}^{@} ; {@}'
\frac{@}{@} ; {@\over @} ; \binom{@}{@} ; \sqrt{@} ; \sqrt[{@}]{@} ; \sum_{@}^{@}@ ; \int_{@}^{@}@
\lim_{@}@ ; \sin @ ; \left[@\middle|@\right. ; \left\langle @\right\} ; @\Big|_{@}^{@} ; \boxed{@}
\hat{@} ; \overline{@} ; \underline{@} ; \vec{@} ; \dot{@} ; \cancel{@} ; \mathbf{@} ; \mathbb{@}
\mathrm{@} ; \operatorname{@} ; \text{ $@$ } ; \overset{@}{@} ; \underset{@}{@} ; @\pmod{@}
\underbrace{@}_{@} ; \overbrace{@}^{@} ; \xrightarrow[{@}]{@} ; \xleftarrow{@} ; @\tag{$@$}
\prod_{\substack{@\\@}} ; \begin{pmatrix}@&@\\@\end{pmatrix} ; \begin{cases}@&@\\@&@\end{cases}
\begin{aligned}@&=@\\&=@&@\end{aligned} ; \begin{array}{|r|l}\hline @&@&@\\\hline\end{array}
"""
ELEMENTS = """math mrow mi mn mo mtext mspace mfrac msqrt mroot msub msup msubsup munder mover
munderover mtable mtr mtd mphantom"""
ATTRIBUTES = """display displaystyle style width height depth linethickness stretchy symmetric form
lspace rspace movablelimits accent mathvariant mathsize"""


def formula(rng, depth, used):
    if depth == 0 or rng.random() < 0.2:
        leaf = rng.choice(LEAVES)
        used[leaf] += 1
        return leaf
    shape = rng.choice(re.split(" ; |\n", SHAPES.strip()))
    return re.sub("@", lambda _: formula(rng, depth - 1, used), shape)


def letters(text):
    return Counter(unicodedata.normalize("NFKD", text))


def test_no_letter_or_digit_is_lost():
    rng = random.Random(1)
    drawn = Counter()
    for _ in range(600):
        used = Counter()
        tex, width = formula(rng, 3, used), rng.choice([12, 30, 200])
        if line := inline(tex):
            drawn["inline"] += 1
            assert used <= letters(line), tex
        if rows := display(tex, width):
            drawn["display"] += 1
            assert used <= letters("".join(rows)), tex
            assert max(map(width_of, rows)) <= width, tex
        root = ElementTree.fromstring(mathml(tex, block=True))
        assert used <= letters("".join(root.itertext())), tex
        for element in root.iter():
            assert element.tag in ELEMENTS.split()
            assert set(element.attrib) <= set(ATTRIBUTES.split())
    assert drawn["inline"] > 510
    assert drawn["display"] > 420


VALUES = {"a": 1.3, "b": 0.7, "θ": 1.9, "x": 0.4}


def term(rng, depth):
    """TeX for a product, and its value."""
    factors = [factor(rng, depth) for _ in range(rng.choice([1, 1, 2]))]
    value = factors[0][1] * (factors[1][1] if len(factors) > 1 else 1)
    return "".join(tex for tex, _ in factors), value


def expression(rng, depth):
    tex, value = term(rng, depth)
    operator = rng.choice(["", "", "+", "-", r"\cdot ", r"\div ", "/"])
    if not operator:
        return tex, value
    right, other = factor(rng, depth)
    results = {"+": value + other, "-": value - other, r"\cdot ": value * other}
    return tex + operator + right, results.get(operator, value / other)


def factor(rng, depth):
    name = rng.choice(list(VALUES))
    shape = rng.choice(["letter", "frac", "frac", "sqrt", "root", "power", "brackets"])
    if depth == 0 or shape == "letter":
        return name, VALUES[name]
    (tex, value), (other_tex, other) = expression(rng, depth - 1), expression(rng, depth - 1)
    if shape == "frac":
        return rf"\frac{{{tex}}}{{{other_tex}}}", value / other
    if shape == "power":
        return f"{name}^{{{tex}}}", VALUES[name] ** value
    if shape == "brackets":
        return f"({tex})", value
    if not isinstance(value, float) or value <= 0:
        raise ArithmeticError
    if shape == "root":
        return rf"\sqrt[3]{{{tex}}}", value ** (1 / 3)
    return rf"\sqrt{{{tex}}}", value**0.5


class Reader:
    """Reads a line as a person would, and refuses a/bc, which people read in two ways."""

    def __init__(self, line):
        line = line.replace("³√", "∛")
        line = re.sub("[ᵃᵇˣ⁺⁻⁽⁾]+", lambda run: f"^({unicodedata.normalize('NFKC', run[0])})", line)
        self.rest = list(line.replace(" ", ""))

    def takes(self, symbols):
        return self.rest.pop(0) if self.rest and self.rest[0] in symbols else ""

    def sum(self):
        value = self.product()
        while sign := self.takes("+−"):
            value += self.product() if sign == "+" else -self.product()
        return value

    def product(self):
        value, divided = self.factor(), False
        while self.rest and self.rest[0] not in "+−)":
            operator = self.takes("/÷·")
            assert operator or not divided
            divided = operator in ("/", "÷")
            value = value / self.factor() if divided else value * self.factor()
        return value

    def factor(self):
        if root := self.takes("√∛"):
            return self.atom() ** (1 / 2 if root == "√" else 1 / 3)
        value = self.atom()
        return value ** self.atom() if self.takes("^") else value

    def atom(self):
        if not self.takes("("):
            return VALUES[self.rest.pop(0)]
        value = self.sum()
        assert self.takes(")")
        return value


def test_one_line_has_the_value_of_the_formula():
    rng = random.Random(2)
    checked = 0
    while checked < 600:
        try:
            tex, value = expression(rng, 2)
        except ArithmeticError:
            continue
        reader = Reader(inline(tex))
        assert cmath.isclose(reader.sum(), value, rel_tol=1e-6, abs_tol=1e-9), tex
        assert not reader.rest
        checked += 1


def test_a_formula_cut_short_or_garbled_never_raises():
    rng = random.Random(3)
    for _ in range(800):
        tex = formula(rng, 2, Counter())
        start = rng.randrange(len(tex))
        end = rng.choice([start, start + 1, len(tex)])
        tex = tex[:start] + rng.choice(["", "{}", "&", r"\\", r"\quad ", "^", "~"]) + tex[end:]
        width = rng.choice([0, 3, 10, 80])
        assert "\n" not in (inline(tex) or "")
        assert all(width_of(row) <= width for row in display(tex, width) or ())
        assert (mathml(tex, block=False) or "<math").startswith("<math")
