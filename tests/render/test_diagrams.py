import random
import subprocess

import pytest

from kimi_tui.core.text import safe
from kimi_tui.render.diagrams import drawing
from kimi_tui.render.diagrams.drawing import draw
from kimi_tui.render.diagrams.labels import has_every_label
from kimi_tui.render.wrap import width_of


@pytest.fixture
def started(monkeypatch):
    """The processes that drawing starts."""
    processes = []

    class Recorded(subprocess.Popen):
        def __init__(self, *args, **options):
            super().__init__(*args, **options)
            processes.append(self)

    draw.cache_clear()
    monkeypatch.setattr(subprocess, "Popen", Recorded)
    return processes


def test_a_chinese_flowchart_has_its_labels_in_straight_boxes():
    rows = draw("graph TD\r\n A[开始] -->|是| B[登录页面]\r\n style A fill:#f9f", 40)
    assert all(label in "".join(rows) for label in ("开始", "是", "登录页面"))
    place = next(index for index, row in enumerate(rows) if "登录页面" in row)
    assert width_of(rows[place - 1]) == width_of(rows[place]) == width_of(rows[place + 1])


def test_a_wide_flowchart_is_turned_and_else_stays_source():
    source = "flowchart LR\n" + " --> ".join(f"n{step}[Step number {step}]" for step in range(6))
    assert len(draw(source, 200)) == 3
    turned = draw(source, 30)
    assert max(map(width_of, turned)) <= 30
    assert sum("Step number" in row for row in turned) == 6
    assert draw(source, 5) is None


def test_the_title_in_front_matter_is_kept():
    assert draw("---\ntitle: Log in\n---\ngraph LR\n A --> B", 40)[0] == "Log in"


@pytest.mark.parametrize(
    "source",
    [
        "sankey-beta\na,b,1",
        "Just some words.",
        "sequenceDiagram\n A->>B: hello\n this line is no message",
    ],
)
def test_what_cannot_be_drawn_whole_stays_source(source):
    assert draw(source, 80) is None


def test_entities_cannot_make_control_characters():
    rows = draw('graph TD\n A["a #27;[31m #155; #8238; b"] --> B', 80)
    assert rows
    assert all(safe(row) == row for row in rows)


@pytest.mark.parametrize(
    "source",
    [
        "",
        "graph TD\n A[\x1b[31m] --> B",
        "graph TD\n" + "A --> B\n" * drawing.MAX_LINES,
        f"graph TD\n A[{'x ' * drawing.MAX_CHARACTERS}]",
    ],
    ids=["empty", "control", "lines", "characters"],
)
def test_a_source_past_a_limit_starts_nothing(source, started):
    assert draw(source, 80) is None
    assert not started


def test_a_runaway_layout_ends_itself_and_is_not_tried_again(started, monkeypatch):
    monkeypatch.setattr(drawing, "MAX_SECONDS", 0.3)
    pick = random.Random(1).randrange
    edges = (f"n{pick(60)} --> n{pick(60)} & n{pick(60)} & n{pick(60)}" for _ in range(190))
    source = "graph TD\n" + "\n".join(edges)
    assert draw(source, 100_000) is None
    assert draw(source, 100_000) is None
    assert len(started) == 1
    assert started[0].returncode is not None


def test_modules_in_the_working_folder_are_not_run(tmp_path, monkeypatch, started):
    (tmp_path / "termaid.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    assert draw("graph TD\n A --> B", 80)


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        (
            "graph LR\n a[Start]:::big -->|one| b{Ok<br/>now} --x c\n class a big",
            "Start one Ok now c",
        ),
        ("graph LR\n a -->|yes| b\n a -->|yes| c %% why", "a b c yes yes"),
        ("sequenceDiagram\n actor u as User\n loop Daily\n u-xS: ping\n end", "User Daily S ping"),
        ("classDiagram\n Car o-- Wheel : has", "Car Wheel has"),
        ("erDiagram\n USER ||--o{ BILL : gets", "USER BILL gets"),
        ('stateDiagram-v2\n state "At rest" as r\n [*] --> r', "At rest"),
        ("gantt\n dateFormat YYYY\n section Build\n Design :done, a1, 2024, 3d", "Build Design"),
        ('pie title Pets\n "猫狗" : 3', "Pets 猫 狗"),
        ("graph TD\n a[Authentication]", "Authentica tion"),
    ],
)
def test_each_label_and_no_syntax_is_asked_of_a_drawing(source, shown):
    words = shown.split()
    assert has_every_label(source, shown)
    for index in range(len(words)):
        assert not has_every_label(source, " ".join(words[:index] + words[index + 1 :]))
