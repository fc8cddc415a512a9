"""A formula set in two dimensions."""

from kimi_tui.render.maths import boxes
from kimi_tui.render.maths.alphabets import lowered, raised
from kimi_tui.render.maths.boxes import Box, beside, blank, stacked, text
from kimi_tui.render.maths.grids import grid
from kimi_tui.render.maths.line import both_barred, line, marked_letters, small
from kimi_tui.render.maths.spacing import Placed, placed, takes_limits
from kimi_tui.render.maths.symbols import MARKS
from kimi_tui.render.maths.tree import (
    NOTHING,
    OPERANDS,
    Arrow,
    Atom,
    Binomial,
    Boxed,
    Brace,
    Fenced,
    Fraction,
    Kind,
    Layout,
    Marked,
    Node,
    Phantom,
    Root,
    Row,
    Scripts,
    Space,
    Stack,
    Table,
    Tag,
    core,
    text_of,
)

_SHAFTS = {"⇒": "═", "=": "═"}


def set_row(row: Row) -> Box:
    items = placed(row)
    drawn = [_set(item.node) for item in items]
    _grow_bars(items, drawn)
    parts = []
    for index, (item, box) in enumerate(zip(items, drawn, strict=True)):
        gap = item.gap or (1 if index and _needs_air(items[index - 1], item) else 0)
        parts += [blank(gap), box] if gap else [box]
    return beside(parts)


def _needs_air(before: Placed, item: Placed) -> bool:
    """Whether two nodes that TeX sets close would run together in cells."""
    if NOTHING in (before.node, item.node) or before.kind is Kind.OPEN:
        return False
    if text_of(item.node).startswith(("，", "。")):
        return False
    if text_of(before.node).endswith(" ") or text_of(item.node).startswith(" "):
        return False
    if isinstance(before.node, Fraction | Table) or isinstance(item.node, Fraction | Table):
        return item.kind not in (Kind.CLOSE, Kind.PUNCTUATION) and text_of(item.node) != "."
    if item.kind not in OPERANDS or text_of(item.node) in (".", "|"):
        return False
    if isinstance(item.node, Brace | Stack) or (isinstance(item.node, Root) and item.node.index):
        return before.kind in OPERANDS
    if isinstance(item.node, Scripts) and item.node.base == NOTHING:
        return isinstance(before.node, Scripts)
    return isinstance(before.node, Root | Brace | Stack) or both_barred(before.node, item.node)


def _grow_bars(items: list[Placed], drawn: list[Box]) -> None:
    """Make a sized bar or bracket that has no partner as tall as its row."""
    if not any(box.tall for box in drawn):
        return
    whole = beside([box for box in drawn if box.tall])
    for index, item in enumerate(items):
        symbol = core(item.node)
        if isinstance(symbol, Atom) and symbol.big:
            drawn[index] = boxes.bracket(symbol.text, whole.height, whole.baseline)
            if isinstance(item.node, Scripts):
                drawn[index] = _with_scripts(drawn[index], item.node)


def _set(node: Node) -> Box:
    match node:
        case Atom():
            return text(node.text)
        case Scripts():
            return _scripts(node)
        case Fenced():
            return _fenced(node)
        case Fraction():
            return _fraction(node)
        case Binomial():
            column = stacked([set_row(node.top), blank(0), set_row(node.bottom)], main=1)
            return boxes.fenced("(", column, ")")
        case Root():
            return _root(node)
        case Marked():
            return _marked(node)
        case Boxed():
            return boxes.framed(set_row(node.body))
        case Table():
            return _table(node)
        case Stack():
            return _between(node.above, set_row(node.body), node.below)
        case Brace():
            return _brace(node)
        case Arrow():
            return _arrow(node)
        case Tag():
            return set_row(node.body)
        case Phantom():
            return blank(set_row(node.body).width)
        case Space():
            return blank(1)


def _note(row: Row) -> Box:
    """A script or a limit. It is written on one line, so that it stays smaller than its base."""
    if len(row) == 1 and isinstance(row[0], Table) and row[0].layout is Layout.LINES:
        return stacked([text(small(cells[0])) for cells in row[0].rows], main=0)
    return text(small(row))


def _between(above: Row, body: Box, below: Row) -> Box:
    over = [_note(above)] if above else []
    under = [_note(below)] if below else []
    return stacked([*over, body, *under], main=len(over))


def _scripts(node: Scripts) -> Box:
    base = _set(node.base)
    is_power = text_of(node.base).isalpha() and not node.sub  # det² has no limit
    if takes_limits(node) and not is_power:
        return _between(node.sup, base, node.sub)
    if text_of(node.base) == "∫" and node.sub and node.sup:
        limits = stacked([_note(node.sup), blank(0), _note(node.sub)], main=1, align="l")
        return beside([boxes.bracket("∫", 3, 1), limits])
    if isinstance(node.base, Fraction | Root | Scripts):
        base = boxes.fenced("(", base, ")")
    return _with_scripts(base, node)


def _with_scripts(base: Box, node: Scripts) -> Box:
    sub, sup = _note(node.sub), _note(node.sup)
    low = lowered(sub.rows[0]) if sub.height == 1 else None
    high = raised(sup.rows[0]) if sup.height == 1 else None
    if base.tall and base.height > 1:
        # At the corners of a tall base, even full-size characters clearly read as scripts.
        top = text(high) if high and not node.sub else sup
        column = stacked([top, *[blank(0)] * (base.height - 2), sub], main=0, align="l")
        return beside([base, column._replace(baseline=base.baseline + top.height - 1)])
    if low is not None and high is not None:
        is_primes = not high.strip("′")
        return beside([base, text(high + low if is_primes else low + high)])
    over = [sup] if high is None else []
    under = [sub] if low is None else []
    level = text(low or high or "")
    return beside([base, stacked([*over, level, *under], len(over), "l", tall=False)])


def _fraction(node: Fraction) -> Box:
    top, bottom = set_row(node.top), set_row(node.bottom)
    width = max(top.width, bottom.width)
    # The longer bar is the main one, and a bar of one cell would look like a minus.
    if width == 1 or any(isinstance(part, Fraction) for part in node.top + node.bottom):
        width += 2
    return stacked([top, text("─" * width), bottom], main=1)


def _fenced(node: Fenced) -> Box:
    if len(node.body) != 1 or not isinstance(node.body[0], Table):
        return boxes.fenced(node.left, set_row(node.body), node.right)
    body = _table(node.body[0], bracketed=True)
    margins = [blank(1 if side else 0) for side in (node.left, node.right)]
    return boxes.fenced(node.left, beside([margins[0], body, margins[1]]), node.right)


def _table(table: Table, *, bracketed: bool = False) -> Box:
    return grid(table, [[set_row(cell) for cell in row] for row in table.rows], bracketed=bracketed)


def _root(node: Root) -> Box:
    body, index = set_row(node.body), small(node.index)
    is_short = len(node.body) == 1 and text_of(node.body[0]).replace(".", "").isalnum()
    root = beside([text("√"), body]) if is_short else boxes.rooted(body)
    if not index:
        return root
    high = raised(index)
    if high and body.height == 1:
        return beside([text(high), root])
    # On the baseline, the index would be taken for a factor.
    label = boxes.extended(text(high or index), above=0, below=2)._replace(baseline=1)
    return beside([label, root])


def _marked(node: Marked) -> Box:
    letters = marked_letters(node)
    is_long_line = node.mark in ("bar", "underline") and letters and text(letters).width > 1
    if letters and not is_long_line:
        return text(letters)
    body = set_row(node.body)
    if node.mark == "cancel":
        return beside([text("cancel"), boxes.fenced("(", body, ")")])
    if node.mark == "underline":
        return stacked([body, text("‾" * body.width)], main=0, tall=body.tall)
    inner = max(body.width - 2, 0)
    long_marks = {
        "bar": "_" * body.width,
        "vec": "─" * (body.width - 1) + "→",
        "overleftarrow": "←" + "─" * (body.width - 1),
        "overleftrightarrow": "←" + "─" * inner + "→",
        "arc": "╭" + "─" * inner + "╮",
        "hat": "╱" + "‾" * inner + "╲" if body.width > 1 else "^",
        "tilde": "~" * body.width,
    }
    if node.mark not in long_marks and body.width > 2:
        body = boxes.fenced("(", body, ")")  # a dot does not show how far it reaches
    mark = long_marks.get(node.mark, MARKS[node.mark].spacing)
    return stacked([text(mark), body], main=1, tall=body.tall)


def _brace(node: Brace) -> Box:
    body = set_row(node.body)
    left, point, right = "╭┴╮" if node.over else "╰┬╯"
    arm = max(body.width - 3, 0)
    brace = text(left + "─" * (arm // 2) + point + "─" * (arm - arm // 2) + right)
    is_table = any(isinstance(part, Table) for part in node.label)
    label = [set_row(node.label) if is_table else text(line(node.label))] if node.label else []
    if node.over:
        return stacked([*label, brace, body], main=len(label) + 1)
    return stacked([body, brace, *label], main=0)


def _arrow(node: Arrow) -> Box:
    above, below = (text(line(row).strip()) for row in (node.above, node.below))
    length = max(above.width, below.width) + 1
    shaft = _SHAFTS.get(node.head, "─") * length
    if node.head in "←↔":
        arrow = "←" + (shaft if node.head == "←" else shaft[1:] + "→")
    elif node.head in "⇌↦":
        arrow = node.head
    else:
        arrow = shaft + node.head.replace("=", "═")
    over = [above] if node.above else []
    under = [below] if node.below else []
    return stacked([*over, text(arrow), *under], main=len(over))
