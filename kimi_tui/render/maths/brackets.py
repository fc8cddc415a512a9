"""Pairing the brackets of a row, so that they can grow and be treated as one operand."""

from collections.abc import Sequence

from kimi_tui.render.maths.tree import (
    MAX_DEPTH,
    NOTHING,
    Atom,
    Fenced,
    Kind,
    Node,
    Row,
    Scripts,
    Undrawable,
    core,
    kind_of,
    text_of,
)

BARS = ("|", "‖", "||")
_OPERATORS = (Kind.BINARY, Kind.RELATION, Kind.PUNCTUATION)
_EXPECTS_OPERAND = (*_OPERATORS, Kind.OPEN, Kind.FUNCTION)


def paired(nodes: Sequence[Node]) -> Row:
    """The row with each pair of brackets as one node. Unpaired brackets stay plain symbols."""
    done: list[Node] = []
    opened: list[int] = []  # places in `done`
    for node in nodes:
        text, kind = text_of(core(node)), kind_of(node)
        is_bar = text in BARS and kind is Kind.PLAIN
        if kind is Kind.RELATION or (kind is Kind.CLOSE and text not in BARS):
            # A bar still open here was no bracket: P(A|B), or a|b => a|c.
            while opened and _is_bar(done[opened[-1]]) and not _is_ket(done, opened, text):
                opened.pop()
        closes = kind is Kind.CLOSE or (is_bar and _ends_bars(done, opened, text))
        if closes and opened:
            start = opened.pop()
            fenced = Fenced(text_of(done[start]), tuple(done[start + 1 :]), text)
            done[start:] = [_with_scripts(fenced, node)]
            continue
        if isinstance(node, Atom) and (kind is Kind.OPEN or is_bar):
            opened.append(len(done))
            if len(opened) > MAX_DEPTH:
                raise Undrawable("brackets are nested too deeply")
        done.append(node)
    return tuple(done)


def bare_group(nodes: Row, before: Node | None, *, is_base: bool) -> Row:
    """The nodes for a group in braces that is not a command's argument.

    TeX hides such braces. Where the grouping is plainly meant to be seen, brackets are drawn.
    """
    if not nodes:
        return (NOTHING,)
    if len(nodes) == 1 and isinstance(nodes[0], Atom) and nodes[0].kind in _OPERATORS:
        return (Atom(nodes[0].text, Kind.TIGHT),)
    row = paired(nodes)
    if is_base and any(kind_of(node) is Kind.BINARY for node in row[1:]):
        return (Fenced("(", row, ")"),)  # {a+b}^2
    is_list = any(text_of(node) == "," for node in row)
    if is_list and (before is None or kind_of(before) is Kind.RELATION):
        return (Fenced("{", row, "}"),)  # S = {1, 2}
    return nodes


def _is_bar(node: Node) -> bool:
    return text_of(node) in BARS and kind_of(node) is Kind.PLAIN


def _is_ket(done: list[Node], opened: list[int], closing: str) -> bool:
    return closing == "⟩" and not any(text_of(done[place]) == "⟨" for place in opened)


def _ends_bars(done: list[Node], opened: list[int], bar: str) -> bool:
    if not opened or text_of(done[opened[-1]]) != bar:
        return False
    return opened[-1] < len(done) - 1 and kind_of(done[-1]) not in _EXPECTS_OPERAND


def _with_scripts(fenced: Fenced, closing: Node) -> Node:
    if isinstance(closing, Scripts):
        return Scripts(_with_scripts(fenced, closing.base), closing.sub, closing.sup)
    return fenced
