import asyncio
import json
import os
import signal
import sys
from contextlib import asynccontextmanager

import pytest

from kimi_tui import __version__
from kimi_tui.config.file import load_config
from kimi_tui.tools.mcp import server as mcp_server
from kimi_tui.tools.tool import server_instructions
from kimi_tui.tools.toolbox import Toolbox
from tests.support.driving import chatting, say, until
from tests.support.server import Say, call
from tests.tools import older_server
from tests.tools.test_results import encoded, image

COMMAND = [sys.executable, "-IS", older_server.__file__]
STDIO = f"[mcp.s]\ncommand = {json.dumps(COMMAND)}\n"


@pytest.fixture
def web():
    server = older_server.Web()
    yield server
    server.close()


def at(web, path):
    return f'[mcp.s]\nurl = "{web.url}{path}"\n' if path else STDIO


@asynccontextmanager
async def opened(home, text):
    home.configure("mcp_wait = 30\n" + text)
    toolbox = Toolbox(load_config(home.paths), ())
    toolbox.reports = []
    toolbox.report = toolbox.reports.append
    try:
        await toolbox.settle()
        yield toolbox
    finally:
        await toolbox.close()


def use(toolbox, name, arguments=None):
    return next(tool for tool in toolbox.tools if tool.name == name).run(arguments or {})


@pytest.mark.parametrize("path", ["", "/mcp", "/sse", "/events"])
async def test_each_transport_gives_tools_instructions_and_changes(home, web, path):
    async with opened(home, at(web, path)) as toolbox:
        frozen, changes = toolbox.tools, []
        toolbox.on_change = lambda: changes.append(len(toolbox.tools))
        assert server_instructions(frozen).count("Echo first.") == 1
        assert not (await use(toolbox, "s__grow")).failed
        await toolbox.settle()
        await until(lambda: changes)
        assert (len(frozen), changes, toolbox.reports) == (3, [4], [])
        assert not (await use(toolbox, "s__grown")).failed


async def test_a_killed_server_is_started_again_once_for_all_who_wait(home):
    async with opened(home, STDIO) as toolbox:
        toolbox.on_change = pytest.fail
        first = json.loads((await use(toolbox, "s__echo")).text)["pid"]
        os.kill(first, signal.SIGTERM)
        await until(lambda: toolbox.reports)
        results = await asyncio.gather(*(use(toolbox, "s__echo") for _ in range(5)))
        [second] = {json.loads(result.text)["pid"] for result in results}
        assert (second != first, toolbox.servers[0].problem) == (True, "")


async def test_a_servers_last_words_are_reported_and_a_send_revives_it(home):
    async with opened(home, STDIO) as toolbox:
        assert "may have run" in (await use(toolbox, "s__die")).text
        await until(lambda: toolbox.reports)
        assert toolbox.reports[0].endswith("it closed the connection (out of memory)")
        await toolbox.settle()
        await until(lambda: not toolbox.servers[0].problem)


@pytest.mark.parametrize("status", [404, 400])
async def test_calls_to_an_expired_session_each_run_once(home, web, status):
    async with opened(home, at(web, "/mcp")) as toolbox:
        web.session, web.expired_status = 2, status
        results = await asyncio.gather(*(use(toolbox, "s__echo") for _ in range(6)))
        assert [result.text for result in results if result.failed] == toolbox.reports == []
    assert web.core.ran == ["echo"] * 6


async def test_a_call_that_may_have_run_is_not_repeated(home, web):
    async with opened(home, at(web, "/mcp")) as toolbox:
        assert "may have run" in (await use(toolbox, "s__die")).text
        assert not (await use(toolbox, "s__echo")).failed
    assert web.core.ran == ["die", "echo"]


async def test_a_call_that_cannot_be_resumed_is_not_taken_for_one_that_never_left(home, web):
    def go_away(handler):
        handler.wfile.write(b"id: 1\nretry: 1\ndata:\n\n")
        web.close()

    web.on_die = go_away
    async with opened(home, at(web, "/mcp")) as toolbox:
        assert "may have run" in (await use(toolbox, "s__die")).text


async def test_a_server_that_was_down_is_found_again(home, web):
    async with opened(home, at(web, "/mcp")) as toolbox:
        web.close()
        assert "nothing ran" in (await use(toolbox, "s__echo")).text
        again = older_server.Web(web.server_port)
        try:
            assert not (await use(toolbox, "s__echo")).failed
        finally:
            again.close()
    assert (web.core.ran, again.core.ran) == ([], ["echo"])


@pytest.mark.parametrize("path", ["/mcp", "/sse"])
async def test_a_401_says_what_it_is_at_the_start_and_later(home, web, path, monkeypatch):
    monkeypatch.setenv("TOKEN", "right")
    monkeypatch.setattr(mcp_server, "FIRST_PAUSE", 0)
    web.token = "Bearer other"
    table = at(web, path) + 'headers = { Authorization = "Bearer ${TOKEN}" }'
    async with opened(home, table) as toolbox:
        await toolbox.settle()
        [report] = toolbox.reports
        assert "401" in report and "headers" in report
        web.token = "Bearer right"
        await toolbox.settle()
        await until(lambda: toolbox.tools)
        web.token = "Bearer other"
        assert "401" in (await use(toolbox, "s__echo")).text
    assert web.core.ran == []


async def test_variables_are_filled_in_and_a_missing_one_is_named(home, monkeypatch):
    monkeypatch.setenv("A", "甲")
    missing = STDIO.replace("mcp.s", "mcp.t") + 'env = { X = "${NOT_SET}" }'
    async with opened(home, STDIO + 'env = { X = "${A} ${B:-b} $A" }\n' + missing) as toolbox:
        assert json.loads((await use(toolbox, "s__echo")).text)["x"] == "甲 b $A"
        assert "NOT_SET is not set" in toolbox.servers[1].problem


async def test_an_mcp_servers_file_beside_the_config(home, web, tmp_path):
    entries = {
        "local": {
            "command": COMMAND[0],
            "args": COMMAND[1:],
            "env": {"X": 8},
            "cwd": str(tmp_path),
        },
        "old": {"type": "sse", "url": web.url + "/sse", "autoApprove": ["echo"]},
        "off": {"command": "no-such-program", "disabled": True},
        "odd": {"args": "x"},
        "s": {"command": "overruled-by-the-config"},
    }
    home.configure()
    text = json.dumps({"theme": "dark", "mcpServers": entries})
    home.paths.config_file.with_name("mcp.json").write_text(text, encoding="utf-8-sig")
    async with opened(home, 'mcp_config = "mcp.json"\n' + STDIO) as toolbox:
        assert [(s.name, s.problem) for s in toolbox.servers] == [
            (name, "") for name in ("local", "old", "s")
        ]
        seen = json.loads((await use(toolbox, "local__echo")).text)
        assert (seen["x"], seen["cwd"]) == ("8", str(tmp_path))
        assert not any(tool.trusted for tool in toolbox.tools)
        [fault] = toolbox.left_out
        assert "odd" in fault and "args" in fault


@pytest.mark.parametrize(
    ("content", "message"), [(None, "Cannot read"), ("{,}", "not valid JSON"), ("[]", "mcpServers")]
)
async def test_a_bad_file_is_reported(home, tmp_path, content, message):
    if content:
        (tmp_path / "mcp.json").write_text(content)
    async with opened(home, f"mcp_config = '{tmp_path / 'mcp.json'}'") as toolbox:
        assert message in toolbox.reports[0]


async def test_a_result_of_several_megabytes_arrives(home, web):
    async with opened(home, at(web, "/mcp")) as toolbox:
        answer = {"content": [{"type": "text", "text": "y" * 2_000_000}]}
        assert (await use(toolbox, "s__echo", answer)).text.endswith("100,000 characters]")


async def test_instructions_images_and_new_tools_reach_the_model(server, home, web):
    home.configure("mcp_wait = 30\n" + at(web, "/mcp"))
    calls = (call("s__echo", {"content": [image(encoded())]}, "1"), call("s__grow", {}, "2"))
    server.will(Say("", calls=calls))
    async with chatting() as chat:
        assert (await say(chat)).error is None
        await until(lambda: len(chat.workspace.toolbox.tools) == 4)
        await say(chat)
    assert [len(request["tools"]) for request in server.requests] == [3, 3, 4]
    assert "Echo first." in server.requests[0]["messages"][0]["content"]
    assert f"data:image/png;base64,{encoded()}" in json.dumps(server.requests[1])


@pytest.mark.parametrize(
    "pages",
    [
        {None: ("a", ""), "": ("b", "2"), "2": ("c", None)},
        {None: ("", ""), "": ("abc", None)},
        # These servers end their list with an empty cursor, and start again or refuse it.
        {None: ("abc", ""), "": ("abc", "")},
        {None: ("a", "2"), "2": ("bc", ""), "": ("a", "2")},
        {None: ("abc", "")},
    ],
)
async def test_an_empty_cursor_is_followed_as_far_as_it_leads(home, web, pages):
    web.core.pages = pages
    async with opened(home, at(web, "/mcp")) as toolbox:
        assert [tool.name for tool in toolbox.tools] == ["s__a", "s__b", "s__c"]
    assert web.core.client == {"name": "kimi-tui", "version": __version__}


async def test_noise_and_broken_text_on_stdout_lose_no_answer(home):
    script = (
        "import subprocess, sys; out = sys.stdout.buffer; out.write(b'starting \\xff\\n[1]\\n')\n"
        "for line in subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE).stdout:\n"
        "    out.write(line.rstrip() + b'\\r\\n'); out.flush()"
    )
    command = json.dumps([sys.executable, "-c", script, *COMMAND])
    async with opened(home, f"[mcp.s]\ncommand = {command}") as toolbox:
        answer = {"content": [{"type": "text", "text": "甲\u2028" * 30_000}]}
        assert (await use(toolbox, "s__echo", answer)).text.count("甲") == 30_000
        assert (await toolbox.servers[0].call("odd", {})).text == "half \ufffd"
