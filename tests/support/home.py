"""The user's folders, and the command run as a user runs it."""

import json
import subprocess
import sys
from pathlib import Path

from kimi_tui.config.paths import Paths

ROOT = Path(__file__).parents[2]
COMMAND = str(Path(sys.executable).with_name("kimi-tui"))


class Home:
    def __init__(self):
        self.paths = Paths.find()
        self.sessions = self.paths.data / "sessions"

    def configure(self, text=""):
        self.paths.config_file.parent.mkdir(parents=True, exist_ok=True)
        self.paths.config_file.write_text(f"retry_delay = 0.01\n{text}", encoding="utf-8")

    def session_file(self):
        [path] = self.sessions.iterdir()
        return path

    def stored_text(self):
        files = (path for path in self.paths.data.rglob("*") if path.is_file())
        return b"".join(path.read_bytes() for path in files).decode(errors="replace")


def run(*args, stdin=b"", status=0, command=COMMAND, **options):
    done = subprocess.run(
        [command, *map(str, args)], input=stdin, capture_output=True, timeout=60, **options
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def run_json(*args, **options):
    return json.loads(run(*args, "--json", **options).stdout)


def tool(name, code, extra=""):
    """The config of a tool that runs some Python."""
    command = json.dumps([sys.executable, "-c", code])
    return f'[tools.{name}]\ndescription = "A test tool."\ncommand = {command}\n{extra}\n'
