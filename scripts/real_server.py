"""A two-turn chat, with a quit and a resume, against `transformers serve` and a small model."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.home import COMMAND, run, user_folders
from tests.support.terminal import Terminal

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PORT = 8911
PROMPTS = ("My name is Ada. Say hello to me.", "What is my name?")


def wait_until_listening(server: subprocess.Popen) -> None:
    deadline = time.monotonic() + 600
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", PORT)) == 0:
                return
        time.sleep(0.5)
    sys.exit("The server did not start.")


def stored_replies() -> list[dict]:
    [session] = json.loads(run("sessions", "--json").stdout) or [None]
    if session is None:
        return []
    nodes = json.loads(run("export", session["id"], "--format", "json").stdout)["kimi_tui"]["nodes"]
    return [node for node in nodes if node.get("reply", {}).get("status") == "complete"]


def chat() -> None:
    first = ["--provider", "local", "-m", MODEL, "--max-tokens", "60"]
    for count, (options, prompt) in enumerate(zip((first, ["-c"]), PROMPTS, strict=True), 1):
        with Terminal(COMMAND, *options) as terminal:
            terminal.sees("Ask anything")
            terminal.type(prompt + "\r")
            terminal.sees(prompt, "esc stop")
            terminal.until(lambda: "esc stop" not in terminal.text, timeout=300)
            terminal.type("\x11")
            assert terminal.exit_status() == 0
        assert len(stored_replies()) == count, "the turn has no complete reply"
    replies = stored_replies()
    for prompt, node in zip(PROMPTS, replies, strict=True):
        print(f"> {prompt}\n{node['message']['content']}\n{node['reply']['usage']}\n")
    one, two = (node["reply"]["usage"] for node in replies)
    assert not two.get("estimated"), "the server's own counts were not read"
    assert two["prompt"] > one["prompt"] + one["completion"], "the history was not sent"
    print("The second request carried the first turn.")


def main() -> None:
    address = ["--host", "127.0.0.1", "--port", str(PORT), "--device", "cpu"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [sys.argv[1], "serve", MODEL, *address], stdout=subprocess.DEVNULL
        ) as server,
    ):
        try:
            wait_until_listening(server)
            os.environ.update(
                user_folders(Path(folder)),
                KIMI_TUI_BASE_URL=f"http://127.0.0.1:{PORT}",
                KIMI_TUI_API_KEY="",
            )
            chat()
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
