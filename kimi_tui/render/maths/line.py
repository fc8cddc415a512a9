"""Writing a formula on one line, with brackets for the grouping that height would show."""

import re
from itertools import dropwhile

from kimi_tui.render.maths import grouping
from kimi_tui.render.maths.alphabets import lowered, raised
from kimi_tui.render.maths.spacing import Placed, placed
from kimi_tui.render.maths.symbols import MARKS
from kimi_tui.render.maths.tree import (
    NOTHING,
    OPERANDS,
    QUAD,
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
    Undrawable,
    core,
    kind_of,
    text_of,
)
from kimi_tui.render.wrap import width_of

_BARE_EXPONENT = re.compile(r"\^([\w.]+|[^\w(])$")
_OVERLINE = "\u0305"  # unlike the macron, it joins up with its neighbours


def line(row: Row, *, tight: bool = False) -> str:
    """A row as one line. `tight` drops the spaces round operators, for scripts and fractions."""
    row = grouping.with_brackets(row)
    items = placed(row, tight=tight)
    pieces = [_piece(item.node, tight) for item in items]
    for index, item in enumerate(items[1:] if tight else ()):
        if item.kind is Kind.BINARY and _is_open_ended(items[index], pieces[index]):
            items = placed(row)  # x_b+1 could be read as x_(b+1)
            break
    written = ""
    for index, (item, piece) in enumerate(zip(items, pieces, strict=True)):
        gap = item.gap
        if index and not gap:
            if piece.startswith(("/", "!")):
                written = _closed(written)
            elif _would_merge(items[index - 1], pieces[index - 1], item, piece):
                gap = 1
        written += " " * gap + piece
    return written


def _closed(text: str) -> str:
    """Put brackets round a final exponent, since e^θ/2 could be read as e^(θ/2)."""
    return _BARE_EXPONENT.sub(r"^(\1)", text)


def small(row: Row) -> str:
    return line(row, tight=True).strip()


def _is_open_ended(item: Placed, piece: str) -> bool:
    """Whether the item ends in a script that no bracket closes, such as x_b."""
    if not isinstance(item.node, Scripts) or piece.endswith(")"):
        return False
    base_end = max(piece.rfind(bracket) for bracket in ")]}")
    return any(sign in piece[base_end + 1 :] for sign in "^_*")


def _would_merge(before: Placed, written: str, item: Placed, piece: str) -> bool:
    """Whether a piece, put right after another, would be read as part of it."""
    if item.kind not in (*OPERANDS, Kind.OPEN) or not piece or piece[0] in " .!?|‖":
        return False
    if _is_open_ended(before, written):
        is_call = piece[0] in "([{" and "^" not in written  # r_θ(x)
        return not is_call
    if isinstance(item.node, Fraction):
        return before.kind is Kind.NUMBER  # a mixed number; a product would be in brackets
    if isinstance(before.node, Root):
        return not written.endswith(")")
    if isinstance(item.node, Scripts) and item.node.base == NOTHING:
        return isinstance(before.node, Scripts)
    if isinstance(core(item.node), Marked | Binomial | Brace | Stack) and piece[0].isalpha():
        is_named = "(" in piece  # as in C(n, k), after a letter
        return (is_named and written[-1:].isalpha()) or both_barred(before.node, item.node)
    return False


def both_barred(first: Node, second: Node) -> bool:
    return all(isinstance(node, Marked) and node.mark == "bar" for node in (first, second))


def _piece(node: Node, tight: bool) -> str:
    match node:
        case Atom():
            return node.text
        case Scripts():
            return _scripted(_base(node, tight), node.base, node.sub, node.sup)
        case Fenced():
            return _fenced(node, tight)
        case Fraction():
            top, bottom = small(node.top), small(node.bottom)
            if not grouping.is_product(node.top):
                top = f"({top})"
            if not grouping.is_divisor(node.bottom, node.top):
                bottom = f"({bottom})"
            return f"{_closed(top)}/{bottom}"
        case Root():
            return _root(node)
        case Binomial():
            return f"C({_listed(node.top)}, {_listed(node.bottom)})"
        case Marked():
            return marked_letters(node) or f"{node.mark}({small(node.body)})"
        case Boxed():
            return f"⟦{line(node.body, tight=tight).strip()}⟧"
        case Table():
            return _table(node)
        case Stack():
            return _stack(node, tight)
        case Brace():
            name = "overbrace" if node.over else "underbrace"
            parts = [line(row).strip() for row in (node.body, node.label) if row]
            return f"{name}({'; '.join(parts)})"
        case Arrow():
            labels = "; ".join(line(row).strip() for row in (node.above, node.below) if row)
            if not labels or node.head not in "→←":
                return f"{node.head}[{labels}]" if labels else node.head
            return f"─[{labels}]→" if node.head == "→" else f"←[{labels}]─"
        case Tag():
            return line(node.body)
        case Phantom() | Space():
            return " "


def _base(node: Scripts, tight: bool) -> str:
    text = _piece(node.base, tight)
    return f"({text})" if isinstance(node.base, Fraction | Root | Scripts | Table) else text


def _scripted(text: str, base: Node, sub: Row, sup: Row) -> str:
    low, high = small(sub), small(sup)
    small_low, small_high = lowered(low), raised(high)
    if small_low is not None and small_high is not None:
        if high.startswith("′") and not high.strip("′"):
            return text + small_high + small_low
        return text + small_low + small_high
    if small_low is not None:
        return f"{text}{small_low}^{_script(sup, high)}"
    if small_high is not None and not (high and kind_of(base) is Kind.LARGE):
        return f"{text}{small_high}_{_script(sub, low)}"  # x_b² could be read as x_(b²)
    return f"{text}_{_script(sub, low)}^{_script(sup, high)}"


def _script(row: Row, text: str) -> str:
    is_one_word = len(row) == 1 and isinstance(row[0], Atom) and text.replace(".", "").isalnum()
    return text if is_one_word or len(text) == 1 else f"({text})"


def _fenced(node: Fenced, tight: bool) -> str:
    if len(node.body) == 1 and isinstance(node.body[0], Table):
        # A lone brace spans its whole table, so on one line it needs a partner to show the end.
        left = node.left or {"}": "{"}.get(node.right, "[")
        right = node.right or {"{": "}"}.get(node.left, "]")
        return left + _cells(node.body[0]) + right
    body = line(node.body, tight=tight)
    if not node.left and node.right == "|" and not grouping.is_product(node.body):
        body = f"({body})"
    return node.left + body + node.right


def _root(node: Root) -> str:
    body, index = small(node.body), small(node.index)
    if not grouping.is_radicand(node.body):
        body = f"({body})"
    if not index:
        return f"√{body}"
    if index.isalnum() and (high := raised(index)):
        return f"{high}√{body}"
    return f"{body}^(1/{_script(node.index, index)})"


def marked_letters(node: Marked) -> str | None:
    """The body with combining marks, if they leave no doubt of what is covered."""
    combining = MARKS[node.mark].combining
    if len(node.body) == 1 and isinstance(inner := node.body[0], Scripts) and not inner.sup:
        letter = text_of(inner.base)
        low = lowered(small(inner.sub)) if all(map(text_of, inner.sub)) else None
        return letter + combining + low if len(letter) == 1 and low else None
    if not all(isinstance(part, Atom) for part in node.body):
        return None
    text = "".join(map(text_of, node.body))
    if len(text) == width_of(text) == 1:
        return text + combining
    is_plain = text.isascii() and text.replace(".", "").replace(" ", "").isalnum()
    if is_plain and node.mark in ("bar", "underline", "cancel"):
        mark = _OVERLINE if node.mark == "bar" else combining
        return "".join(character + mark for character in text)
    return None


def _stack(node: Stack, tight: bool) -> str:
    body = line(node.body, tight=tight)
    is_word = body.replace(" ", "").isalpha() and len(body) > 2 and not node.above
    if node.body and (is_word or kind_of(node) not in OPERANDS):
        return _scripted(body, node.body[0], node.below, node.above)
    name = "overset" if node.above else "underset"  # as a script it would be a power or an index
    return f"{name}({body}; {small(node.above or node.below)})"


def _listed(row: Row) -> str:
    """An item of a list, in brackets if it holds a comma of its own."""
    text = small(row)
    has_comma = any("," in text_of(core(node)) or text_of(node) == ";" for node in row)
    return f"({text})" if has_comma else text


def _table(table: Table) -> str:
    return f"[{_cells(table)}]" if table.layout is Layout.MATRIX else _cells(table)


def _cells(table: Table) -> str:
    if table.row_rules:
        raise Undrawable("one line cannot show a rule between rows")
    if table.layout is Layout.MATRIX:
        return "; ".join(_matrix_row(table, cells) for cells in table.rows)
    if table.layout is Layout.CASES:
        return _parted([_parted(cells, ", ") for cells in _lines_of(table)], "; ")
    statements: list[Row] = []
    for step in map(joined, table.rows):
        if statements and _goes_on(statements[-1], step):
            statements[-1] += _shown(step)
        elif _shown(step):
            statements.append(_shown(step))
    return _parted([line(statement).strip() for statement in statements], "; ")


def _lines_of(table: Table) -> list[list[str]]:
    return [[line(cell).strip() for cell in cells] for cells in table.rows]


def _parted(parts: list[str], separator: str) -> str:
    """Join the parts with a separator, which replaces any comma or semicolon they end in."""
    parts = [part for part in parts if part]
    return separator.join([part.rstrip(",;") for part in parts[:-1]] + parts[-1:])


def _shown(step: Row) -> Row:
    """A step without its indentation."""
    return tuple(dropwhile(lambda node: node == NOTHING or isinstance(node, Space), step))


def _goes_on(statement: Row, step: Row) -> bool:
    """Whether a step belongs to the statement above it. -x = 1 starts a new one."""
    kinds = [kind_of(node) for node in _shown(step)]
    if not kinds:
        return False
    if Kind.RELATION in (kinds[0], kind_of(statement[-1])) or kind_of(statement[-1]) is Kind.BINARY:
        return True
    has_side = any(kind_of(node) is Kind.RELATION for node in statement)
    return kinds[0] is Kind.BINARY and has_side and Kind.RELATION not in kinds


def _matrix_row(table: Table, cells: tuple[Row, ...]) -> str:
    written = _listed(cells[0])
    for index, cell in enumerate(cells[1:], 1):
        written += (" | " if index in table.column_rules else ", ") + _listed(cell)
    return written


def joined(cells: tuple[Row, ...]) -> Row:
    """One line of aligned steps as an ordinary row."""
    row: list[Node] = []
    for index, cell in enumerate(cells):
        if row and cell and index % 2 == 0:
            row.append(Space(QUAD))
        row += cell[1:] if row and cell[:1] == (NOTHING,) else cell
        if len(row) > 1 and row[-1] == NOTHING:
            row.pop()
    return tuple(row)
