"""Which language the real command speaks."""

import socket

import pytest

from kimi_tui.cli.language import parse_in_users_language
from kimi_tui.config.paths import Paths
from kimi_tui.config.picks import Picks
from kimi_tui.core.language import current_language
from kimi_tui.core.systems import system
from tests.support.home import run, run_json

ENGLISH, CHINESE = "There are no chats yet.", "还没有对话。"


@pytest.fixture(autouse=True)
def no_variables(home, monkeypatch):
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("variables", "language"),
    [
        ({"LANG": "zh_CN.UTF-8"}, "zh"),
        ({"LANG": "zh_TW.UTF-8", "LC_ALL": ""}, "zh"),
        ({"LANG": "zh_CN.UTF-8", "LC_MESSAGES": "de_DE"}, "en"),
        ({"LC_MESSAGES": "zh_CN", "LC_ALL": "C.UTF-8"}, "en"),
        ({"LC_ALL": "en_US", "LANGUAGE": "fr:zh-Hans:en"}, "zh"),
        ({"LANG": "zh_CN", "LANGUAGE": "en_GB:zh"}, "en"),
    ],
)
def test_the_variables_count_in_gettexts_order(monkeypatch, variables, language):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert system.system_language() == language


def test_a_pick_overrides_the_config_which_overrides_the_system(tmp_path, monkeypatch):
    monkeypatch.setenv("LANG", "zh_CN.UTF-8")
    assert CHINESE in run("sessions").stderr
    config = tmp_path / "other.toml"
    config.write_text('language = "en"')
    assert ENGLISH in run("sessions", "--config", config).stderr
    Picks(Paths.find().data / "state.toml").set("language", "auto", "en")
    assert CHINESE in run("--config", config, "sessions").stderr


def test_the_chat_and_its_config_errors_follow_the_choice(tmp_path, monkeypatch):
    monkeypatch.setenv("LANG", "en_US.UTF-8")
    config = tmp_path / "other.toml"
    config.write_text('language = "zh"')
    assert "需要终端" in run("--config", config, status=2).stderr
    state = Paths.find().data / "state.toml"
    Picks(state).set("language", "zh", "en")
    assert "无法读取" in run("--config", tmp_path / "missing.toml", status=2).stderr
    assert Picks(state).get("language", "en") == "zh"


def test_help_and_usage_errors_follow_the_config(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("LANG", "en_US.UTF-8")
    config = tmp_path / "other.toml"
    config.write_text('language = "zh"\nmodle = "a fault"')
    for words, language in ((["--help"], "zh"), (["ask", "--wrong"], "zh"), (["--version"], "en")):
        with pytest.raises(SystemExit):
            parse_in_users_language([f"--config={config}", *words])
        assert current_language() == language
        assert "".join(capsys.readouterr()).count("kimi-tui: ") <= 1


def test_a_refused_connection_is_told_in_plain_words():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        report = run("doctor", "--provider", "local", "--base-url", url, status=1).stdout
    assert "nothing accepts connections at that address" in report


def test_an_error_is_told_in_chinese_and_stays_english_in_json(server, tmp_path, monkeypatch):
    monkeypatch.setenv("LANG", "zh_CN.UTF-8")
    server.key = "other"
    done = run("ask", "--json", "hi", status=1)
    assert "API Key 被拒绝。" in done.stderr and '"error": "The API key was refused.' in done.stdout


def test_the_demo_speaks_chinese_and_its_quotations_are_checked(tmp_path, monkeypatch):
    monkeypatch.setenv("LANG", "zh_CN.UTF-8")
    notes = tmp_path / "notes.txt"
    notes.write_text("缓存按前缀匹配，所以对话的开头不变时，费用只有原来的十分之一。" * 3, "utf-8")
    printed = run_json("ask", "--demo", "-e", "low", "-a", notes, "总结一下")
    assert "并没有模型在思考" in printed["reasoning_content"]
    assert [quote["found"] for quote in printed["quotes"]] == [True, False]
    monkeypatch.setenv("LANG", "en_US.UTF-8")
    again = run_json("ask", "--demo", "-c", "more")
    assert again["usage"]["prompt_tokens_details"]["cached_tokens"] > 0
