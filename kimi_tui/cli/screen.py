"""Starting the full-screen chat."""

import gc
import sys

from kimi_tui.cli import wiring
from kimi_tui.cli.arguments import Args
from kimi_tui.cli.output import warn
from kimi_tui.core.errors import UsageError


def run(args: Args) -> int:
    workspace = wiring.open_workspace(args)
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError('The chat needs a terminal. In a pipe or a script, use kimi-tui ask "…".')
    chat = wiring.open_chat(workspace, args, screen=True)
    from kimi_tui.ui.app import KimiApp

    app = KimiApp(chat, wiring.flags(args), wiring.uploads(args), pick=args.get("resume") == "")
    gc.freeze()  # a long chat must not lengthen each collection
    app.run()
    for text in app.last_words:
        warn(text)
    return app.return_code or 0
