"""Translating the simple subset of `\\ce` to TeX: formulas, amounts, charges, states and arrows."""

import re

from kimi_tui.render.maths.tree import Undrawable

_SIGNS = {
    "+": "+",
    "=": "=",
    "->": r"\to",
    "<-": r"\gets",
    "<->": r"\leftrightarrow",
    "<=>": r"\rightleftharpoons",
    "^": r"{\uparrow}",
    "v": r"{\downarrow}",
}
_STATE = r"\((?:s|l|g|aq)\)"
_SPECIES = re.compile(
    r"(?P<amount>\d+(?:\.\d+)?)?"
    r"(?P<atoms>(?:[(\[]*[A-Z][a-z]?(?:_?\d+)?(?:[)\]](?:_?\d+)?)*)+|e)?"
    r"(?:\^\{(?P<braced>\d*[+-])\}|\^(?P<charge>\d*[+-])|(?P<sign>[+-]))?"
    rf"(?P<state>{_STATE})?"
)


def as_tex(equation: str) -> str:
    return " ".join(_SIGNS.get(word) or _species(word) for word in equation.split())


def _species(word: str) -> str:
    found = _SPECIES.fullmatch(word)
    charge = found and (found["braced"] or found["charge"] or found["sign"])
    if not found or (charge and not found["atoms"]):
        raise Undrawable(f"{word} is not a plain chemical formula")
    atoms = re.sub(r"_?(\d+)", r"_{\1}", found["atoms"] or "")
    raised = f"^{{{charge}}}" if charge else ""
    return rf"\mathrm{{{found['amount'] or ''}{atoms}{raised}{found['state'] or ''}}}"
