"""The probe or, given "chat", the whole program in a Windows console.

It plays the files 1.step, 2.step and so on as they appear. A step holds input records, or the
one byte of a control event.
"""

import ctypes
import itertools
import sys
import threading
import time
from ctypes import wintypes
from pathlib import Path

from probe import Probe, note

from kimi_tui.cli.main import main


def play():
    kernel = ctypes.WinDLL("kernel32")
    kernel.GetStdHandle.restype = wintypes.HANDLE
    console = wintypes.HANDLE(kernel.GetStdHandle(-10))
    for step in (Path(f"{number}.step") for number in itertools.count(1)):
        while not step.exists():
            time.sleep(0.01)
        data = step.read_bytes()
        if len(data) == 1:
            ctypes.WinDLL("kernelbase").CtrlRoutine(data[0])  # what the console itself calls
            note("handled", data[0])
        else:
            written = ctypes.byref(wintypes.DWORD())
            kernel.WriteConsoleInputW(console, data, len(data) // 20, written)


class ConsoleProbe(Probe):
    def on_ready(self):
        threading.Thread(target=play, daemon=True).start()


if "chat" in sys.argv:
    sys.argv.remove("chat")
    threading.Thread(target=play, daemon=True).start()
    sys.exit(main())
app = ConsoleProbe()
app.run()
sys.exit(app.return_code)
