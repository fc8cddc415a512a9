"""`doctor`: what is set up, and what works."""

import asyncio
import os
import platform
import shutil
import sys

from kimi_tui import __version__
from kimi_tui.chat.chat import Chat
from kimi_tui.chat.workspace import Workspace
from kimi_tui.cli import wiring
from kimi_tui.cli.arguments import Args
from kimi_tui.config.themes import load_theme, theme_files
from kimi_tui.core import formats
from kimi_tui.core.errors import ApiError, KimiError
from kimi_tui.core.text import redact, safe
from kimi_tui.ui.actions.table import ACTIONS
from kimi_tui.ui.keymap import Keymap


class _Report:
    failed = False

    def say(self, topic: str, text: object, *, ok: bool = True) -> None:
        self.failed |= not ok
        step = f" {text.ask_step}" if isinstance(text, ApiError) else ""
        print(safe(redact(f"{'ok' if ok else 'FAIL':5} {topic:10} {text}{step}")), flush=True)


def run(args: Args) -> int:
    report = _Report()
    system = f"Python {platform.python_version()} on {platform.system()}"
    report.say("version", f"kimi-tui {__version__}, {system}")
    report.say("terminal", _terminal())
    workspace = wiring.open_workspace(args)
    paths = workspace.paths
    Keymap(ACTIONS, workspace.config.keys, paths.config_file)
    absent = "" if paths.config_file.exists() else " (absent: the defaults apply)"
    report.say("config", f"{paths.config_file}{absent}")
    report.say("themes", paths.themes)
    for path in theme_files(paths.themes).values():
        try:
            load_theme(path)
        except KimiError as error:
            report.say("themes", error, ok=False)
    writable = os.access(next(p for p in (paths.data, *paths.data.parents) if p.exists()), os.W_OK)
    report.say("data", f"{paths.data}{'' if writable else ' (not writable)'}", ok=writable)
    asyncio.run(_provider(workspace, wiring.open_chat(workspace, args, screen=False), report))
    return int(report.failed)


def _terminal() -> str:
    columns, lines = shutil.get_terminal_size()
    names = ("TERM", "COLORTERM", "TERM_PROGRAM", "NO_COLOR")
    variables = [f"{name}={os.environ[name]}" for name in names if name in os.environ]
    return ", ".join([f"{columns}x{lines}" if sys.stdout.isatty() else "none", *variables])


async def _provider(workspace: Workspace, chat: Chat, report: _Report) -> None:
    provider = chat.spec.provider
    model = chat.settings.model or "no model chosen"
    report.say("provider", f"{provider.label} at {provider.base_url}, {model}")
    if warning := workspace.providers.exposure(provider):
        report.say("key", warning, ok=False)
    topic = "key"
    try:
        await workspace.providers.client(provider)
        source = workspace.providers.key_source(provider)
        report.say(topic, f"from {source.name}" if source else "none needed")
        topic = "server"
        models = await workspace.providers.list_models(provider)
        report.say(topic, f"reachable, {formats.plural(len(models), 'model')}")
    except KimiError as error:
        report.say(topic, error, ok=False)
    try:
        if provider.balance and topic == "server":
            report.say("balance", formats.money(await workspace.providers.balance(provider)))
    except KimiError as error:
        report.say("balance", error, ok=False)
    finally:
        await workspace.close()
