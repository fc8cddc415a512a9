"""The command line. This imports little, so that --help and --version are instant."""

import argparse
import os
import sys
from typing import Any

from kimi_tui import __version__

Args = dict[str, Any]


def _common(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", metavar="FILE", help="use this config file")
    parser.add_argument(
        "--demo", action="store_true", help="scripted replies: no key, no network, its own store"
    )


def _provider(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--provider", metavar="NAME", help="evolink, moonshot, local or your own")
    parser.add_argument("--base-url", metavar="URL", help="another address for the provider")


def _chat(parser: argparse.ArgumentParser) -> None:
    _provider(parser)
    add = parser.add_argument
    add("-m", "--model", help="such as kimi-k3.1-pro")
    add("-e", "--effort", help="reasoning effort: low, high or max")
    system = parser.add_mutually_exclusive_group().add_argument
    system("-s", "--system", metavar="TEXT", help="the system prompt")
    system("--system-file", metavar="FILE", help="read the system prompt from this file")
    add("--role", metavar="NAME", help="use roles/NAME.md of the config folder; a flag wins")
    add("--max-tokens", metavar="N", help="the output limit, reasoning included")
    add("--max-cost", metavar="USD", help="bound a turn's cost by lowering its output limit")
    add("--cache-ttl", metavar="5m|1h", help="how long the prompt cache lives")
    add("-a", "--attach", metavar="FILE", action="append", help="a file, a folder, a glob or a URL")
    add("--search", action="store_true", help="let the model search the web")
    add("--tool-choice", metavar="CHOICE", help="auto, none, required or a tool's name")
    add("--allow-tool", metavar="NAME", action="append", help="run this tool without asking")
    shape = parser.add_mutually_exclusive_group().add_argument
    shape("--schema", metavar="FILE", help="reply in JSON that fits this JSON Schema")
    shape("--json-object", action="store_true", help="reply with a JSON object")


def _here(parser: argparse.ArgumentParser, what: str) -> None:
    place = "this git repository, or else this folder"
    parser.add_argument("--here", action="store_true", help=f"{what} the sessions of {place}")


def _resume(parser: argparse.ArgumentParser, *, picker: bool) -> None:
    _here(parser, "narrow -c and -r to")
    add = parser.add_mutually_exclusive_group().add_argument
    add("-c", "--continue", dest="last", action="store_true", help="resume the last session used")
    if picker:
        add("-r", "--resume", metavar="ID", nargs="?", const="", help="resume one, or pick one")
    else:
        add("-r", "--resume", metavar="ID", help="resume this session")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="kimi-tui",
        description="A terminal chat client for the Kimi reasoning models.",
        epilog="With no command, opens the chat. An ID is a session's id or a unique start of it.",
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"kimi-tui {__version__}")
    _resume(parser, picker=True)
    _chat(parser)
    _common(parser)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        child = commands.add_parser(
            name,
            help=summary,
            description=summary,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        _common(child)
        return child

    ask = command("ask", "print one reply; piped input is added to the prompt")
    ask.add_argument("prompt", metavar="PROMPT", nargs="*")
    _resume(ask, picker=False)
    _chat(ask)
    ask.add_argument("--no-save", action="store_true", help="store nothing")
    ask.add_argument("--no-stream", action="store_true", help="ask for the reply in one piece")
    ask.add_argument("--over-budget", action="store_true", help="send even if a budget has no room")
    ask.add_argument("--reasoning", action="store_true", help="print the reasoning to stderr")
    ask.add_argument(
        "--prompt", dest="saved_prompt", metavar="NAME", help="fill in prompts/NAME.md with PROMPT"
    )
    printed = ask.add_mutually_exclusive_group().add_argument
    printed("--json", action="store_true", help="print one JSON object")
    printed("--code", action="store_true", help="print only the first code block")
    sessions = command("sessions", "list sessions, newest first, or search their text")
    sessions.add_argument("query", metavar="QUERY", nargs="*")
    _here(sessions, "only")
    sessions.add_argument(
        "--all-words", action="store_true", help="match each word anywhere; quotes make a phrase"
    )
    sessions.add_argument("--json", action="store_true", help="print a JSON list")
    export = command("export", "write a session as Markdown, JSON or HTML")
    export.add_argument("id", metavar="ID", nargs="?", help="the last session used, if left out")
    _here(export, "without an ID, take the last of")
    export.add_argument("--format", type=str.lower, choices=("md", "json", "html"))
    export.add_argument("-o", "--output", metavar="FILE", help="instead of stdout")
    export.add_argument("--no-reasoning", action="store_true", help="leave the reasoning out")
    export.add_argument("--no-attachments", action="store_true", help="leave attachments out")
    export.add_argument("--answer", metavar="TURN", help="only one answer: its turn, or last")
    command(
        "import", "bring in chats: an export, or those of ChatGPT, Claude, Kimi CLI or Kimi Code"
    ).add_argument("file", metavar="FILE", help="a JSON or JSON Lines file, a zip or a folder")
    command("delete", "delete a session").add_argument("id", metavar="ID")
    command(
        "stop", "stop the replies that run in the background, or those of one session"
    ).add_argument("id", metavar="ID", nargs="?")
    usage = command("usage", "tokens, cost and cache savings by day, chat or project")
    usage.add_argument("--since", metavar="DAY", help="such as 2026-12-01, today, month or 7d")
    usage.add_argument(
        "--by", type=str.lower, choices=("day", "chat", "project"), help="what a row stands for"
    )
    usage.add_argument("--json", action="store_true", help="print a JSON list")
    prices = command("prices", "each model's prices, with their source and date")
    prices.add_argument("--update", action="store_true", help="fetch the published prices first")
    prices.add_argument("--json", action="store_true", help="print a JSON list")
    _provider(command("doctor", "check paths, config, key, reachability, balance and terminal"))
    completion = command("completion", "print the script that completes kimi-tui in a shell")
    completion.add_argument("shell", type=str.lower, choices=("bash", "zsh", "fish"))
    return parser


def parse(argv: list[str] | None) -> Args:
    """Only the options that were given, so that one before the command is not overwritten."""
    parser, words = build_parser(), sys.argv[1:] if argv is None else argv
    if stray := _stray_file(words):
        parser.error(
            f"-a takes one file, and {stray} follows it. If the shell expanded a pattern, put it "
            "in quotes, as in -a 'src/*.py'. Otherwise give each file its own -a."
        )
    return vars(parser.parse_args(words))


def _stray_file(words: list[str]) -> str:
    """A name right after an attachment's that is a file too. It would go as the prompt."""
    for option, attached, following in zip(words, words[1:], words[2:], strict=False):
        is_beside = os.path.exists(following) and os.path.exists(attached)
        is_alike = os.path.dirname(following) == os.path.dirname(attached) or (
            os.path.isfile(following) and bool(os.path.dirname(following))
        )
        if option in ("-a", "--attach") and is_beside and is_alike and following != "ask":
            return following
    return ""
