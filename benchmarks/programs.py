"""Starting each program with a folder of its own, pointed at loopback."""

import json
import os
import shutil
import sys
from pathlib import Path

from benchmarks.process import Program
from benchmarks.server import MODEL
from tests.support.home import COMMAND, user_folders

NOWHERE = "http://127.0.0.1:9/v1"
US = "kimi-tui"


def environment(data, url=NOWHERE, language="en"):
    # The sessions to measure with are written straight into `data`.
    in_data = dict.fromkeys(("XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"), str(data))
    return (
        user_folders(data)
        | in_data
        | {"KIMI_TUI_BASE_URL": url, "KIMI_TUI_API_KEY": "x", "KIMI_TUI_CONFIG": ""}
        | {"LANGUAGE": language}
    )


def ours(data, *args, url=NOWHERE, kind=Program, **options):
    return kind(COMMAND, *args, env=environment(data, url), **options)


def empty():
    return Program(sys.executable, Path(__file__).with_name("empty_app.py"))


def _find(name):
    """On PATH, or where the variable of that name in capitals says."""
    return shutil.which(os.environ.get(name.upper(), name))


def _loopback_only(url):
    """Whatever else a peer asks for, such as an update check, goes to our server and fails."""
    proxy = url.removesuffix("/v1")
    names = ("http_proxy", "https_proxy", "all_proxy")
    proxies = {spelling: proxy for name in names for spelling in (name, name.upper())}
    return proxies | {"no_proxy": "127.0.0.1", "NO_PROXY": "127.0.0.1"}


def _aichat(folder, url, kind=Program):
    client = {
        "type": "openai-compatible",
        "name": "b",
        "api_base": url,
        "models": [{"name": MODEL}],
    }
    (folder / "config.yaml").write_text(json.dumps({"model": f"b:{MODEL}", "clients": [client]}))
    env = _loopback_only(url) | user_folders(folder) | {"AICHAT_CONFIG_DIR": str(folder)}
    return kind(_find("aichat"), env=env, cwd=folder)


def _pi(folder, url, kind=Program):
    model = {"id": MODEL, "reasoning": True, "contextWindow": 1_000_000}
    provider = {"baseUrl": url, "api": "openai-completions", "apiKey": "x", "models": [model]}
    (folder / "models.json").write_text(json.dumps({"providers": {"b": provider}}))
    env = (
        _loopback_only(url)
        | user_folders(folder)
        | {
            "PI_CODING_AGENT_DIR": str(folder),
            "PI_OFFLINE": "1",
            "NODE_USE_ENV_PROXY": "1",
        }
    )
    return kind(
        _find("node"), _find("pi"), "--provider", "b", "--model", MODEL, env=env, cwd=folder
    )


def _us(folder, url, kind=Program):
    return ours(folder, url=url, kind=kind)


PEERS = {"aichat": _aichat, "pi": _pi}


def chat_programs():
    """By name, how to start ours and each installed peer, given a folder and a server."""
    return {US: _us} | {name: start for name, start in PEERS.items() if _find(name)}
