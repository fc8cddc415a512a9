"""Starting the full-screen chat."""

import contextlib
import shlex
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from kimi_tui.app.open_chats import OpenChats
from kimi_tui.chat.sessions import Scope
from kimi_tui.chat.workspace import Workspace
from kimi_tui.cli import wiring
from kimi_tui.cli.arguments import Args
from kimi_tui.cli.output import warn
from kimi_tui.core import tuning
from kimi_tui.core.errors import UsageError
from kimi_tui.core.formats import money, plural
from kimi_tui.core.text import one_line, redact

if TYPE_CHECKING:
    from kimi_tui.ui.app import KimiApp


def run(args: Args) -> int:
    with tuning.starting_the_screen():
        workspace = wiring.open_workspace(args)
        if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
            raise UsageError(
                'The chat needs a terminal. In a pipe or a script, use kimi-tui ask "…".'
            )
        app = make_app(workspace, args)
    app.run()
    for text in app.last_words:
        warn(text)
    with contextlib.suppress(OSError):  # the terminal may have gone
        print(*farewell(app.chats, args), sep="", end="", flush=True)
    return app.return_code or 0


def make_app(workspace: Workspace, args: Args) -> "KimiApp":
    """Textual is imported last, so that a wrong option is reported without the wait."""
    settings = wiring.flags(workspace, args)
    chat = wiring.open_chat(workspace, args, screen=True, settings=settings)
    uploads = wiring.uploads(workspace, chat, args)
    chats = OpenChats(workspace, chat, settings)
    chats.picks_at_launch = args.get("resume") == ""
    chats.role_files = wiring.role_files(workspace, args)
    chats.scope = Scope(here="here" in args)
    from kimi_tui.ui.app import KimiApp

    return KimiApp(chats, uploads)


def farewell(chats: OpenChats, args: Args) -> Iterator[str]:
    """Lines with the command that resumes each open chat, and with what was spent."""
    config = ["--config", args["config"]] if "config" in args else []
    for chat in (controller.chat for controller in chats.all):
        if chat.tree.nodes and not chat.save_fault:
            demo = ["--demo"] if chat.providers.demo else []
            is_named = args.get("provider") == chat.settings.provider  # the environment goes by it
            provider = ["--provider", args["provider"]] if is_named else []
            url = chat.providers.given_address(chat.settings.provider)
            address = ["--base-url", redact(url)] if url else []
            # The command stands alone, so that a shell never reads the title as a part of it.
            yield f"To resume “{one_line(chat.session.title, 44)}”:\n"
            yield (
                shlex.join(["kimi-tui", *config, *demo, *provider, *address, "-r", chat.session.id])
                + "\n"
            )
    if (spent := chats.spent()).requests:
        cost = "an unknown sum" if spent.cost is None else f"about {money(spent.cost)}"
        yield f"Spent {cost} on {plural(spent.requests, 'request')}.\n"
