"""Roles, saved prompts and `--code` on the command line."""

from pathlib import Path

import pytest

from kimi_tui.config.roles import load_role
from kimi_tui.core.errors import UsageError
from tests.support.home import run
from tests.support.server import Say

ROLE = """+++
model = "k3.1-pro-highspeed"
effort = "low"
attachments = ["a.txt"]
+++
你是审阅者。
"""


def write_role(home, data):
    home.paths.roles.mkdir(parents=True, exist_ok=True)
    (home.paths.roles / "Reviewer.md").write_bytes(data)


def test_a_role_sets_what_no_flag_does(server, home):
    write_role(home, ROLE.encode())
    Path("a.txt").write_text("inside a")
    Path("system.txt").write_text("From a file.\n")
    run("ask", "--role", "reviewer", "-e", "high", "hi")
    request = server.requests[0]
    assert (request["model"], request["reasoning_effort"]) == ("kimi-k3.1-pro-highspeed", "high")
    assert server.messages[0]["content"] == "你是审阅者。" and "inside a" in str(server.messages[1])
    run("ask", "--role", "reviewer", "--system-file", "system.txt", "hi")
    assert server.messages[0]["content"] == "From a file."
    assert 'Did you mean "reviewer"' in run("ask", "--role", "revewer", "hi", status=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_role_as_windows_saves_it(home, encoding):
    write_role(home, ROLE.encode())
    clean = load_role(home.paths.roles, "reviewer")
    write_role(home, ("\n" + ROLE.replace("+++", "+++ ")).replace("\n", "\r\n").encode(encoding))
    assert load_role(home.paths.roles, "Reviewer.md") == clean


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("+++\nmodel = 'a'\nYou review.", "Add a second"),
        ("+++\nmodle = 'a'\n+++", 'Did you mean "model"'),
        ("+++\nsearch = true\neffort = low\n+++", "line 3"),
        ("---\nmodel: kimi-k3\n---\nYou review.", r"\+\+\+ lines"),
    ],
)
def test_a_broken_role_is_explained(home, text, said):
    write_role(home, text.encode())
    with pytest.raises(UsageError, match=said):
        load_role(home.paths.roles, "reviewer")


def test_a_saved_prompt_takes_arguments_or_piped_input(server, home):
    home.paths.prompts.mkdir()
    (home.paths.prompts / "fix.md").write_text("Fix $ARGUMENTS for $5.\n")
    run("ask", "--prompt", "fix", r"a\1", "b")
    assert server.messages[0]["content"] == r"Fix a\1 b for $5."
    run("ask", "--prompt", "fix", "this", stdin=b"piped")
    assert server.messages[0]["content"] == "Fix this for $5.\n\npiped"
    run("ask", "--prompt", "fix", stdin=b"piped\n")
    assert server.messages[0]["content"] == "Fix piped for $5."
    assert "$ARGUMENTS" in run("ask", "--prompt", "fix", status=2).stderr


def test_code_prints_only_a_whole_first_block(server):
    server.will(Say("So:\n\n```sh\nls *a*\n```\n\n```py\nb\n```"), Say("None."))
    server.will(Say("```sh\nrm -r /tmp/", finish="length"))
    assert run("ask", "--code", "hi").stdout == "ls *a*\n"
    for reason in ("no code block", "cut at the output limit"):
        done = run("ask", "--code", "hi", status=1)
        assert (done.stdout, reason in done.stderr) == ("", True)
