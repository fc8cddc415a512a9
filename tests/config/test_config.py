import json
import re
import sys

import pytest

from kimi_tui.chat.workspace import Workspace
from kimi_tui.config import file
from kimi_tui.config.themes import load_theme, theme_files
from kimi_tui.core.errors import UsageError
from kimi_tui.core.settings import parse_base_url
from kimi_tui.ui.actions.table import ACTIONS
from kimi_tui.ui.keymap import Keymap
from tests.support.driving import chatting, say
from tests.support.home import ROOT, run
from tests.support.server import KEY

EXAMPLE = (ROOT / "config.example.toml").read_text()


def test_the_example_loads_and_shows_every_setting(home):
    home.configure()
    text = re.sub(r"(?m)^# (\[mcp|\w+ = )", r"\1", EXAMPLE)
    home.paths.config_file.write_text(text)
    config = Workspace().config
    Keymap(ACTIONS, config.keys, home.paths.config_file)
    assert set(config.mcp) == {"files", "team"}
    for table in (
        file.Config,
        file.ProviderConfig,
        file.ModelConfig,
        file.ToolConfig,
        file.McpConfig,
    ):
        for name in table.__struct_fields__:
            assert re.search(rf"(?m)^({name} =|\[{name}\b)", text), name


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_as_windows_saves_it(home, encoding):
    home.configure()
    text = 'provider = " Moonshot"\r\neffort = "XHigh "\r\nsystem = """é\r\nb"""\r\n'
    home.paths.config_file.write_bytes(text.encode(encoding))
    workspace = Workspace()
    assert (workspace.providers.default, workspace.config.effort) == ("moonshot", "max")
    assert workspace.config.system == "é\nb"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modle = 'x'", 'modle is not a setting. Did you mean "model"?'),
        (
            "effort = 'hihg'",
            'effort: "hihg" is not one of the choices (low, high, max). Did you mean "high"?',
        ),
        ("provider = 'evolnk'", 'Did you mean "evolink"?'),
        ("max_tokens = 'lots'", "max_tokens: Expected a whole number"),
        (
            "[providers.x]\nbaseurl = 'a'",
            'providers.x.baseurl is not a setting. Did you mean "base_url"?',
        ),
        ("[providers.x]", "needs a base_url"),
        ("[tools.t]\ndescription = ''\ncommand = 'ls -l'", "tools.t.command: Expected a list"),
        ("[tools.t]\ndescription = ''", "tools.t.command is missing"),
        ("[mcp.m]", "either a command or a url"),
        ("model = “x”", "not valid TOML"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("[keys]\nhlep = 'f9'", 'Did you mean "help"?'),
        ("[keys]\nhelp = 'ctrl+entr'", 'Did you mean "enter"?'),
        ("[keys]\nhelp = 'ctrl+m'", "cannot send"),
        ("[keys]\nhelp = 'h'", "needed for typing"),
        ("[keys]\nhelp = 'f9'\nquit = 'F9'", "given to help too"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_names_the_file_the_key_and_the_way_out(home, text, message):
    home.configure(text)
    with pytest.raises(UsageError) as caught:
        Keymap(ACTIONS, Workspace().config.keys, home.paths.config_file)
    assert str(home.paths.config_file) in str(caught.value)
    assert message in str(caught.value)


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/", "/v1/chat/completions "])
def test_base_urls(ending):
    assert parse_base_url("http://localhost:1/api" + ending) == "http://localhost:1/api/v1"


async def test_precedence(server, home):
    home.configure("effort = 'low'\nsystem = 'first'")
    async with chatting("-m", "kimi-k3.1-pro-highspeed", "--tool-choice", "none") as chat:
        await say(chat)
    home.configure("effort = 'high'\nsystem = 'second'\nmodel = 'kimi-k3'")
    async with chatting("-c", "-s", "flag") as chat:
        resumed = chat.settings
        assert chat.tool_choice == "auto"
    assert (resumed.model, resumed.effort, resumed.system) == (
        "kimi-k3.1-pro-highspeed",
        "low",
        "flag",
    )
    assert server.url not in home.stored_text() and KEY not in home.stored_text()


async def test_overrides_apply_to_the_launch_provider_only(server, monkeypatch):
    monkeypatch.setenv("KIMI_TUI_API_KEY", "override")
    async with chatting() as chat:
        workspace = chat.workspace
        assert workspace.providers.key_source(chat.spec.provider).name == "KIMI_TUI_API_KEY"
        other = workspace.providers.get("moonshot")
        assert workspace.providers.key_source(other).name == "MOONSHOT_API_KEY"
        assert other.base_url != server.url


def test_a_key_from_a_command_and_as_pasted(server, home, monkeypatch):
    monkeypatch.setenv("EVOLINK_API_KEY", f" Bearer {KEY}\r\n")
    run("ask", "hi")
    monkeypatch.delenv("EVOLINK_API_KEY")
    for code, status in ((f"print('{KEY}\\nnotes')", 0), ("exit(3)", 2)):
        command = json.dumps([sys.executable, "-c", code])
        home.configure(f"[providers.evolink]\napi_key_command = {command}")
        done = run("ask", "hi", status=status)
    assert "exit status 3" in done.stderr


def test_a_choice_that_cannot_apply_is_told(server):
    notes = run("ask", "-m", "kimi-k3", "-e", "low", "--cache-ttl", "1h", "hi").stderr
    assert "max effort only" in notes and "lifetime of kimi-k3 at EvoLink cannot be chosen" in notes


def _contrast(*colours):
    def luminance(colour):
        parts = [int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5)]
        linear = [p / 12.92 if p <= 0.03928 else ((p + 0.055) / 1.055) ** 2.4 for p in parts]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    low, high = sorted(map(luminance, colours))
    return (high + 0.05) / (low + 0.05)


@pytest.mark.parametrize(("name", "least"), [("dark", 4.5), ("light", 4.5), ("high-contrast", 7)])
def test_built_in_themes_are_readable(home, name, least):
    theme = load_theme(theme_files(home.paths.themes)[name])
    inks = [
        theme.colors[role] for role in ("text", "muted", "accent", "warning", "error", "success")
    ]
    assert min(_contrast(ink, theme.colors["background"]) for ink in inks) >= least
    assert min(_contrast(ink, theme.colors["surface"]) for ink in theme.code.values()) >= least
