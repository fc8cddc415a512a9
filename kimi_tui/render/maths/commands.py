"""The commands that take arguments, and the nodes that each makes of them."""

import unicodedata
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from kimi_tui.render.maths.symbols import MARK_COMMANDS
from kimi_tui.render.maths.tree import (
    NOTHING,
    Arrow,
    Atom,
    Binomial,
    Boxed,
    Brace,
    Fenced,
    Fraction,
    Kind,
    Marked,
    Node,
    Phantom,
    Root,
    Row,
    Scripts,
    Space,
    Stack,
    Undrawable,
    kind_of,
    text_of,
)


class Command(NamedTuple):
    # A letter for each argument: m is maths, o is optional maths in square brackets, t is text,
    # and x is a setting such as a colour, which is read and not passed on.
    arguments: str
    build: Callable[..., Row]


def fraction(top: Row, bottom: Row) -> Row:
    if not top or not bottom:
        raise Undrawable("half of a fraction is missing")
    return (Fraction(top, bottom),)


def binomial(top: Row, bottom: Row) -> Row:
    return (Binomial(top, bottom),)


def retyped(kind: Kind, row: Row, limits: bool = False) -> Row:
    """Merge plain symbols into one symbol of another kind, for `\\operatorname` and `\\mathrel`."""
    if not all(isinstance(node, Atom | Space) for node in row):
        return row
    text = "".join(" " if isinstance(node, Space) else text_of(node) for node in row)
    if len(row) == 1 and kind_of(row[0]) is Kind.LARGE:
        return row
    return (Atom(text.replace("−", "-") if len(row) > 1 else text, kind, limits=limits),)


def with_script(base: Node, script: Row, *, high: bool) -> Node:
    """A node with one more script. A second one on the same side applies to the whole."""
    if isinstance(base, Brace) and base.over == high and not base.label:
        return Brace(base.body, base.over, script)
    if not script:
        return base
    if isinstance(base, Scripts):
        if not high and not base.sub:
            return Scripts(base.base, script, base.sup)
        if high and all(text_of(node) == "′" for node in base.sup):
            return Scripts(base.base, base.sub, base.sup + script)
    return Scripts(base, sup=script) if high else Scripts(base, sub=script)


def _negated(row: Row) -> Row:
    symbol = text_of(row[0]) if len(row) == 1 else ""
    struck = unicodedata.normalize("NFC", symbol.replace("|", "∣") + "\u0338")
    if not symbol or len(struck) != 1:
        raise Undrawable("this symbol has no negated form")
    return (Atom(struck, Kind.PLAIN if symbol == "∃" else Kind.RELATION),)


def _overset(above: Row, body: Row) -> Row:
    mark = {"⌢": "arc", "→": "vec", "⇀": "vec", "·": "dot", "∼": "tilde"}
    if len(above) == 1 and text_of(above[0]) in mark and body and kind_of(body[0]) is Kind.PLAIN:
        return (Marked(body, mark[text_of(above[0])]),)
    return (Stack(body, above=above),)


def _modulus(body: Row) -> Row:
    return (Space(0.5), Fenced("(", (Atom("mod", Kind.TEXT), Space(0.33), *body), ")"))


def _between(left: str, right: str) -> Command:
    return Command("m", lambda body: (Fenced(left, body, right),))


def _marked(mark: str, body: Row) -> Row:
    return (Marked(body, mark),)


def _arrow(head: str) -> Command:
    return Command("om", lambda below, above: (Arrow(head, above, below),))


def _unchanged(body: Row) -> Row:
    return body


WITH_ARGUMENTS = {
    **{name: Command("m", partial(_marked, mark)) for name, mark in MARK_COMMANDS.items()},
    **dict.fromkeys(("frac", "dfrac", "tfrac", "cfrac", "nicefrac"), Command("mm", fraction)),
    **dict.fromkeys(("binom", "dbinom", "tbinom"), Command("mm", binomial)),
    **dict.fromkeys(("overset", "stackrel"), Command("mm", _overset)),
    **dict.fromkeys(("phantom", "hphantom"), Command("m", lambda body: (Phantom(body),))),
    **dict.fromkeys(("smash", "mathclap", "ensuremath"), Command("m", _unchanged)),
    **dict.fromkeys(("color", "label", "vspace", "vphantom"), Command("x", tuple)),
    **dict.fromkeys(("fbox", "framebox"), Command("t", lambda body: (Boxed(body),))),
    "textcolor": Command("xm", _unchanged),
    "boxed": Command("m", lambda body: (Boxed(body),)),
    "sqrt": Command("om", lambda index, body: (Root(body, index),)),
    "underset": Command("mm", lambda below, body: (Stack(body, below=below),)),
    "overbrace": Command("m", lambda body: (Brace(body, over=True),)),
    "underbrace": Command("m", lambda body: (Brace(body, over=False),)),
    "textsuperscript": Command("t", lambda body: (Scripts(NOTHING, sup=body),)),
    "textsubscript": Command("t", lambda body: (Scripts(NOTHING, sub=body),)),
    **dict.fromkeys(("not", "centernot"), Command("m", _negated)),
    "pmod": Command("m", _modulus),
    "mathop": Command("m", partial(retyped, Kind.FUNCTION, limits=True)),
    "mathrel": Command("m", partial(retyped, Kind.RELATION)),
    "mathbin": Command("m", partial(retyped, Kind.BINARY)),
    "mathord": Command("m", partial(retyped, Kind.PLAIN)),
    **dict.fromkeys(("ket", "Ket"), _between("|", "⟩")),
    **dict.fromkeys(("bra", "Bra"), _between("⟨", "|")),
    "abs": _between("|", "|"),
    "norm": _between("‖", "‖"),
    "xrightarrow": _arrow("→"),
    "xleftarrow": _arrow("←"),
    "xleftrightarrow": _arrow("↔"),
    "xRightarrow": _arrow("⇒"),
    "xmapsto": _arrow("↦"),
    "xrightleftharpoons": _arrow("⇌"),
    "xlongequal": _arrow("="),
}
