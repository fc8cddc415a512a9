"""Tables that are wider than the screen."""

import pytest

from kimi_tui.render.wrap import width_of
from tests.render.drawing import drawn


def table(*rows):
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([head, "|---" * len(rows[0]) + "|", *body])


@pytest.mark.parametrize("word", ["word ", "文字"])
@pytest.mark.parametrize("wordiest", range(3))
def test_the_wordiest_column_gets_the_most_room_and_rows_are_told_apart(word, wordiest):
    row = [word * (40 if column == wordiest else 8) for column in range(3)]
    lines = drawn(table(["a", "b", "c", "name"], [*row, "Ada Lovelace"], [*"xyzw"]), 80)
    widths = [len(part) for part in lines[1].split("┼")]
    assert widths[wordiest] > 2 * sorted(widths[:3])[1]
    assert "Ada Lovelace" in lines[2] and max(map(width_of, lines)) <= 80
    assert set(lines[-3]) == {"┄"} and lines[-2].startswith("x ")


def test_a_table_that_fits_has_no_lines_between_its_rows():
    assert drawn(table("ab", "12", "34"))[2:] == ["1  │ 2", "3  │ 4"]
