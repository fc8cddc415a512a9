"""Completion, through a real bash."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.home import COMMAND, run, run_json


def completions(line):
    script = f"""
        eval "$(kimi-tui completion bash)"
        function=$(complete -p kimi-tui | sed 's/.*-F \\([^ ]*\\).*/\\1/')
        COMP_LINE='{line}' COMP_POINT={len(line)} COMP_TYPE=9
        $function kimi-tui 2>/dev/null
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    env = os.environ | {"PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}"}
    return (
        subprocess.run(["bash", "-c", script], env=env, capture_output=True).stdout.decode().split()
    )


def test_commands_flags_models_roles_and_ids(server, home):
    home.paths.roles.mkdir()
    (home.paths.roles / "reviewer.md").write_text("You review.")
    session = run_json("ask", "hi")["session"]
    assert completions("kimi-tui doc") == ["doctor"]
    assert completions("kimi-tui ask --no-sa") == ["--no-save"]
    assert completions("kimi-tui -m kimi-k3.1-pro-") == ["kimi-k3.1-pro-highspeed"]
    assert completions("kimi-tui ask --role r") == ["reviewer"]
    assert completions(f"kimi-tui export {session[:2]}") == [session]


@pytest.mark.parametrize(("shell", "sign"), [("zsh", "#compdef kimi-tui"), ("fish", "complete ")])
def test_other_shells_get_their_own_script(shell, sign):
    assert sign in run("completion", shell).stdout
