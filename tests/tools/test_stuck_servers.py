"""MCP servers that stop answering."""

import asyncio
import json
import threading
from pathlib import Path

import pytest

from kimi_tui.tools.mcp import connection
from tests.support.driving import until
from tests.support.systems import WINDOWS, is_running
from tests.tools import older_server
from tests.tools.test_connections import STDIO, at, opened

# The timeout covers starting the server too, which is slow under Wine.
HASTY = STDIO + f"timeout = {8 if WINDOWS else 1}"


async def pid_of(server):
    return json.loads((await server.call("echo", {})).text)["pid"]


@pytest.mark.parametrize("stopped", [False, True])
async def test_a_hung_server_is_restarted_for_the_next_call(home, monkeypatch, stopped):
    monkeypatch.setattr(connection, "CHECK_SECONDS", 0.1)
    async with opened(home, HASTY) as toolbox:
        [server] = toolbox.servers
        first = await pid_of(server)
        freezing = asyncio.create_task(server.call("freeze", {}))
        await until(Path("frozen").exists)
        if stopped:
            freezing.cancel()
        await asyncio.wait([freezing])
        assert stopped or "timed out. The call may have run" in freezing.result().text
        assert await pid_of(server) != first
        await until(lambda: not is_running(first))


async def test_a_server_is_kept_after_slow_calls_unless_one_follows_another(home):
    async with opened(home, HASTY) as toolbox:
        [server] = toolbox.servers
        first = await pid_of(server)
        await asyncio.gather(server.call("ignore", {}), server.call("ignore", {}))
        assert await pid_of(server) == first
        for _ in range(2):
            assert (await server.call("ignore", {})).failed
        await until(lambda: toolbox.reports)
        assert "stopped answering" in toolbox.reports[0]
        assert await pid_of(server) != first


async def test_a_server_may_finish_a_call_that_was_stopped(home, monkeypatch):
    monkeypatch.setattr(connection, "CHECK_SECONDS", 0.01)
    async with opened(home, STDIO) as toolbox:
        [server] = toolbox.servers
        first = await pid_of(server)
        working = asyncio.create_task(server.call("freeze", {"seconds": 0.3}))
        await until(Path("frozen").exists)
        working.cancel()
        await asyncio.wait([working])
        assert await pid_of(server) == first


async def test_closing_ends_a_server_that_ignores_its_input_and_signals(home):
    async with opened(home, STDIO) as toolbox:
        [server] = toolbox.servers
        pid = await pid_of(server)
        freezing = asyncio.create_task(server.call("freeze", {}))
        await until(Path("frozen").exists)
    assert not is_running(pid)
    assert (await freezing).failed


async def test_closing_does_not_wait_for_a_web_server_to_confirm(home):
    web, asked, confirm = older_server.Web(), threading.Event(), threading.Event()
    web.on_delete = lambda: (asked.set(), confirm.wait())
    try:
        async with opened(home, at(web, "/mcp") + "timeout = 1000"):
            pass
        await until(asked.is_set)
    finally:
        confirm.set()
        web.close()
