import importlib.util
import json
import subprocess
import sys

import pytest

from tests.support.driving import chatting, say, until
from tests.support.home import ROOT, run
from tests.support.server import Say, call

needs_extra = pytest.mark.skipif(not importlib.util.find_spec("mcp"), reason="a plain install")

SCRIPT = [sys.executable, str(ROOT / "tests" / "support" / "mcp_server.py")]


def stdio(name, command=SCRIPT, extra=""):
    return f"[mcp.{name}]\ncommand = {json.dumps(command)}\n{extra}\n"


@pytest.fixture(params=["stdio", "http"])
def table(request):
    if request.param == "stdio":
        yield stdio("calc")
        return
    with subprocess.Popen([*SCRIPT, "http"], stdout=subprocess.PIPE) as process:
        port = int(process.stdout.readline())
        yield f'[mcp.calc]\nurl = "http://127.0.0.1:{port}/mcp"\n'
        process.kill()


@needs_extra
def test_tools_are_listed_whole_converted_and_called(server, home, table):
    home.configure("mcp_wait = 30\n" + table + 'trusted = ["math.add"]')
    good, bad = call("calc__math_add", {"a": 2, "b": 3}), call("calc__math_add", {"a": 1, "b": -1})
    server.will(Say("", calls=(good, bad, call("calc__die", {}))))
    done = run("ask", "add")
    offered = [tool["function"]["name"] for tool in server.requests[0]["tools"]]
    assert offered == ["calc__die", "calc__hang", "calc__key", "calc__math_add"]
    results = [message["content"] for message in server.messages[-3:]]
    assert results[0] == "5"
    assert "$.b" in results[1] and "denied" in results[2]
    assert "remote of calc is left out" in done.stderr
    assert "noise" not in done.stderr


@needs_extra
async def test_a_server_that_dies_is_reported_and_the_chat_goes_on(server, home, table):
    home.configure("mcp_wait = 30\n" + table)
    server.will(Say("", calls=(call("calc__die", {}),)), Say("", calls=(call("calc__key", {}),)))
    reports = []
    async with chatting() as chat:
        chat.workspace.toolbox.report = reports.append
        assert (await say(chat)).error is None
    died, after = (m["content"] for m in server.messages if m["role"] == "tool")
    assert died.startswith("Error:") and "may have run" in died
    assert after == "None" if "command" in table else "nothing ran" in after
    assert any("calc is not available" in report for report in reports)
    assert server.requests[0]["tools"] == server.requests[-1]["tools"]


@needs_extra
async def test_a_change_is_heard_by_subscription(home, table):
    home.configure("mcp_wait = 30\n" + table)
    async with chatting() as chat:
        toolbox = chat.workspace.toolbox
        await toolbox.settle()
        await toolbox.servers[0].call("grow", {})
        await until(lambda: "calc__grown" in [tool.name for tool in toolbox.tools])


@needs_extra
def test_broken_servers_are_named_and_the_rest_work(server, home):
    silent = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    tables = stdio("a", silent, "timeout = 1") + stdio("b", ["no-such-program"]) + stdio("calc")
    home.configure("mcp_wait = 30\n" + tables)
    server.will(Say("", calls=(call("calc__key", {}),)))
    done = run("ask", "--allow-tool", "calc__key", "hi")
    assert "a is not available: it timed out" in done.stderr
    assert "b is not available" in done.stderr
    assert server.messages[-1]["content"] == "None"


def test_the_demo_connects_to_no_server(server, home):
    home.configure(f'[mcp.remote]\nurl = "{server.url}/mcp"')
    assert (run("ask", "--demo", "hi").stderr, server.seen) == ("", [])


@needs_extra
def test_a_send_waits_only_so_long(server, home):
    home.configure("mcp_wait = 0.2\n" + stdio("a", [sys.executable, "-c", "input(); input()"]))
    assert "a has not answered" in run("ask", "hi").stderr


async def test_without_the_extra_a_message_says_what_to_install(server, home, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    home.configure(stdio("calc"))
    async with chatting() as chat:
        assert (await say(chat)).error is None
        assert "'.[mcp]'" in chat.workspace.toolbox.servers[0].problem
