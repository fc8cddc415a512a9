"""Where a formula written on one line needs brackets to keep its meaning."""

from kimi_tui.render.maths.brackets import BARS
from kimi_tui.render.maths.spacing import WIDE, Placed, placed, takes_limits
from kimi_tui.render.maths.tree import (
    NOTHING,
    OPERANDS,
    Atom,
    Fenced,
    Fraction,
    Kind,
    Layout,
    Node,
    Root,
    Row,
    Scripts,
    Space,
    Table,
    Tag,
    core,
    kind_of,
    text_of,
)

# Beside these, a/b reads the same with or without brackets.
_LOOSE_OPERATORS = frozenset("+−±∓×·⋅*")
_FUNCTION_LETTERS = frozenset("fghpqFGHPQZΓζϕφψπ")
_DIFFERENTIALS = ("d", "∂", "Δ", "δ")


def _is_factor(node: Node) -> bool:
    """Whether a node reads as a single unit, wherever it stands."""
    inner = core(node)
    if isinstance(inner, Atom):
        is_one_word = not any(sign in inner.text for sign in " /-+·×*^:")
        return inner.kind in OPERANDS and is_one_word and inner.text not in BARS
    if isinstance(inner, Fenced):
        # ⟨a| + |b⟩ has brackets at both ends that are not a pair.
        is_split = inner.left not in "([{" and any(map(_holds_bar, inner.body))
        is_sum = any(kind_of(part) is Kind.BINARY for part in inner.body)
        return bool(inner.left and inner.right) and not (is_split and is_sum)
    return isinstance(node, Scripts) or not isinstance(inner, Fraction | Space | Table)


def _holds_bar(node: Node) -> bool:
    inner = core(node)
    return text_of(inner) in BARS or (isinstance(inner, Fenced) and inner.left in BARS)


def _is_call(row: Row) -> bool:
    """Whether a row is a function with its argument in brackets, such as log(x) or P(B)."""
    if len(row) != 2 or not isinstance(row[1], Fenced) or row[1].left != "(":
        return False
    if kind_of(row[0]) is Kind.FUNCTION:
        return not (isinstance(row[0], Scripts) and takes_limits(row[0]))
    is_sum = any(kind_of(node) is Kind.BINARY for node in row[1].body)
    return text_of(core(row[0])) in _FUNCTION_LETTERS and not is_sum


def is_product(row: Row) -> bool:
    """Whether a row can stand before a slash without brackets."""
    if len(row) > 1 and text_of(row[0]) == "−":
        row = row[1:]
    return _is_call(row) or all(map(_is_factor, row))


def is_divisor(row: Row, top: Row) -> bool:
    """Whether a row can stand after a slash without brackets."""
    if len(row) == 2 and text_of(row[0]) in _DIFFERENTIALS:
        is_derivative = text_of(core(top[0])) == text_of(row[0])
        return is_derivative and _is_factor(row[1])
    if len(row) == 2 and text_of(row[1]) == "!":
        row = row[:1]
    return _is_call(row) or (len(row) == 1 and _is_factor(row[0]))


def is_radicand(row: Row) -> bool:
    """Whether a row can stand after a root sign without brackets."""
    return len(row) == 1 and isinstance(row[0], Atom | Fenced) and _is_factor(row[0])


def with_brackets(row: Row) -> Row:
    """The row with brackets round each node that would run into its neighbours."""
    if not any(isinstance(node, Fraction | Root | Table) for node in row):
        return row
    items = placed(row)
    places = [place for place, node in enumerate(row) if not isinstance(node, Space)]
    grouped = list(row)
    for index in reversed(range(len(items))):
        start = index - 1 if index and _is_mixed_number(items[index - 1], items[index]) else index
        after = items[index + 1] if index + 1 < len(items) else None
        if _runs_in(items[index].node, _binds_before(items, start), after):
            span = slice(places[start], places[index] + 1)
            grouped[span] = [Fenced("(", row[span], ")")]
    return tuple(grouped)


def _runs_in(node: Node, is_bound: bool, after: Placed | None) -> bool:
    if isinstance(node, Fraction) or (isinstance(node, Table) and node.layout is not Layout.MATRIX):
        return is_bound or _binds_after(after)
    if isinstance(node, Root):
        # In 2ⁿ√x the index would be a power, and in √n! the factorial would be under the root.
        is_factorial = after is not None and text_of(after.node) == "!"
        return is_factorial or (is_bound and bool(node.index))
    return False


def _is_mixed_number(before: Placed, item: Placed) -> bool:
    """Whether the two items form a mixed number such as 2½, which is a sum and not a product."""
    node = item.node
    if not isinstance(node, Fraction) or item.gap >= WIDE:
        return False
    rows = ((before.node,), node.top, node.bottom)
    if not all(len(row) == 1 and text_of(row[0]).isdecimal() for row in rows):
        return False
    return int(text_of(node.top[0])) < int(text_of(node.bottom[0]))


def _binds_after(after: Placed | None) -> bool:
    """Whether what follows a fraction could be taken for part of its divisor."""
    if after is None or after.gap >= WIDE or isinstance(after.node, Tag):
        return False
    text = text_of(core(after.node))
    if after.kind is Kind.BINARY:
        return text not in _LOOSE_OPERATORS
    if after.kind in (Kind.RELATION, Kind.CLOSE, Kind.PUNCTUATION):
        return False
    is_sentence = after.kind is Kind.TEXT and text.split()[:1] in (["and"], ["or"], ["if"], ["for"])
    return not (
        is_sentence or text.startswith((".", ",", "?", "，", "。")) or after.node == NOTHING
    )


def _binds_before(items: list[Placed], index: int) -> bool:
    """Whether what stands before a fraction could be taken to act on its top alone."""
    if index == 0 or items[index].gap >= WIDE or items[index - 1].node == NOTHING:
        return False
    before = items[index - 1]
    text = text_of(core(before.node))
    if before.kind is Kind.SIGN:
        return _binds_before(items, index - 1)  # as in x ÷ -a/b
    if before.kind is Kind.BINARY:
        return text not in _LOOSE_OPERATORS
    if before.kind is Kind.FUNCTION:
        return not (isinstance(before.node, Scripts) and takes_limits(before.node))
    if before.kind is Kind.TEXT:
        return not text.endswith((" ", "，", "：", "。"))
    return before.kind not in (Kind.RELATION, Kind.OPEN, Kind.PUNCTUATION, Kind.LARGE)
