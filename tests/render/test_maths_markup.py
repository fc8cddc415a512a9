from xml.etree import ElementTree

import pytest

from kimi_tui.render.maths.formulas import mathml


def body(tex):
    """The MathML inside its outer row, with no attributes."""
    root = ElementTree.fromstring(mathml(tex, block=True))
    for element in root.iter():
        element.attrib.clear()
    return "".join(ElementTree.tostring(part, "unicode") for part in root[0])


def test_structure_is_kept():
    assert body(r"\frac{a}{2}") == "<mfrac><mrow><mi>a</mi></mrow><mrow><mn>2</mn></mrow></mfrac>"
    assert body(r"\sqrt[3]x") == "<mroot><mrow><mi>x</mi></mrow><mrow><mn>3</mn></mrow></mroot>"
    assert body(r"\sum_a^b").startswith("<munderover><mo>∑</mo><mrow><mi>a</mi>")
    assert body(r"\sin x") == "<mi>sin</mi><mspace /><mi>x</mi>"


def test_fonts_are_characters_since_browsers_ignore_mathvariant():
    assert body(r"\mathbb{E}\mathcal{L}\boldsymbol\theta") == "<mi>𝔼</mi><mi>ℒ</mi><mi>𝜽</mi>"


def test_block_and_inline():
    assert mathml("x", block=True).startswith('<math display="block"')
    assert mathml("x", block=False).startswith('<math display="inline"')


@pytest.mark.parametrize("command", [r"\text", r"\operatorname", r"\mathrel", r"\tag", r"\boxed"])
def test_markup_in_a_formula_stays_text(command):
    root = ElementTree.fromstring(mathml(command + '{</math><b id="x">}', block=False))
    assert '</math><bid="x">' in "".join("".join(root.itertext()).split())


def test_settings_in_a_formula_reach_no_attribute():
    plain = mathml("x", block=True)
    assert mathml(r'\color{red" onclick="a}x', block=True) == plain
    assert mathml(r"\textcolor{url(a)}{x}", block=True) == plain
    assert mathml(r'\hspace{1em" id="a}x', block=True) is None
    assert mathml(r"\style{color:red}{x}", block=True) is None
