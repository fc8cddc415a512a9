"""The manual, checked against the code."""

import re
from pathlib import Path

import pytest

from kimi_tui.cli.arguments import build_parser
from kimi_tui.ui.actions.table import ACTIONS
from kimi_tui.ui.commands import command_names
from kimi_tui.ui.keymap import Keymap
from tests.support.home import ROOT

PAGES = [
    *sorted(ROOT.glob("README*.md")),
    ROOT / "CONTRIBUTING.md",
    *sorted((ROOT / "docs").glob("*.md")),
]


def test_the_keys_page_is_the_table_of_actions():
    page = (ROOT / "docs" / "keys.md").read_text("utf-8")
    assert page[page.index("## ") :] == Keymap(ACTIONS, {}, Path()).reference()


def test_usage_names_every_command_and_option(capsys):
    page = (ROOT / "docs" / "usage.md").read_text("utf-8")
    commands = re.findall(r"(?m)^    (\w+)  ", build_parser().format_help())
    assert "doctor" in commands
    for command in commands:
        assert f"kimi-tui {command}" in page
        with pytest.raises(SystemExit):
            build_parser().parse_args([command, "--help"])
        options = set(re.findall(r"--[a-z-]+", capsys.readouterr().out)) - {"--help", "--output"}
        assert {option for option in options if option not in page} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_commands_exist(page):
    text = page.read_text("utf-8")
    for target, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", text):
        linked = (page.parent / target).read_text("utf-8")
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in linked.lower()
    assert set(re.findall(r"`(/[a-z-]+)[ `]", text)) <= {*command_names(ACTIONS)}
