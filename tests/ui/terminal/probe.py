"""A TerminalApp that notes what it is given in the file `notes`, and draws without pause."""

import asyncio
import json
import random
import subprocess
import sys

from textual import events
from textual.widgets import Static

from kimi_tui.ui.terminal.app import TerminalApp

EDITOR = "print('editing', flush=True); import os, time\nwhile not os.path.exists('done'): "
EDITOR += "time.sleep(0.02)"


def note(*what):
    with open("notes", "a") as file:
        print(json.dumps(what), file=file)


class Probe(TerminalApp):
    frames = 0

    def compose(self):
        yield Static("ready", markup=False)

    def on_mount(self):
        self.end_on_signals()

    def must_end(self, status):
        note("saved", status)
        self.exit(return_code=status)

    async def on_event(self, event):
        if isinstance(event, events.Paste):
            note("paste", event.text)
        elif isinstance(event, events.Key):
            note("key", event.key)
            if event.key == "ctrl+f":
                self.set_interval(0.01, self.flood)
            elif event.key == "ctrl+g":
                self.run_worker(self.edit())
            elif event.key == "ctrl+q":
                self.exit()
        else:
            await super().on_event(event)

    def flood(self):
        self.frames += 1
        self.query_one(Static).update(random.Random(self.frames).randbytes(1500).hex())
        self.bell()
        self.write_raw("\x1b]9;notice\a")
        self.copy_to_clipboard("x" * int(sys.argv[1]))
        note("frame", self.frames)

    async def edit(self):
        with self.batch_update(), self.suspend():
            await asyncio.to_thread(subprocess.call, [sys.executable, "-c", EDITOR])


if __name__ == "__main__":
    app = Probe()
    app.run()
    sys.exit(app.return_code)
