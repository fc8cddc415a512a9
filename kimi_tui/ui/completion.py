"""Suggestions for slash commands and paths while they are being typed."""

import asyncio
import os
import re
import time
import unicodedata
from collections.abc import Callable, Mapping
from itertools import islice
from typing import TYPE_CHECKING

from msgspec import Struct

from kimi_tui.core.file_names import as_stored, can_be_shown, search_form
from kimi_tui.core.language import local
from kimi_tui.core.systems import system
from kimi_tui.core.threads import in_thread
from kimi_tui.ui.action import Action
from kimi_tui.ui.commands import SAVED_PROMPTS, SLASHES, plain_name

if TYPE_CHECKING:
    from kimi_tui.attach.index import FileIndex

# Among equally good matches, these commands come first. The rest follow in the table's order.
MOST_USED = "new sessions model effort compare aside attach search usage copy export help"
_PATH_ARGUMENT = re.compile(r"/(?:attach |schema |system @)(.*)")
_TAKES_A_PATH = rf"[{SLASHES}](?:attach|save|export|run) (.{{1,400}})"
_MAX_SAVED_PROMPTS = 5  # shown in the menu when only a slash has been typed
_MAX_LISTED = 5000
_MAX_MATCHES = 30
_INDEX_SECONDS = 15  # how old the list of files may be when a mention is typed


class Suggestion(Struct, frozen=True):
    """One entry of the completion menu.

    Accepting it replaces the last `replaces` characters with `text`. A suggestion that is not
    `certain` is only a guess, so enter does not accept it unless the user has moved in the menu.
    """

    label: str
    detail: str
    replaces: int
    text: str
    action: Action | None = None
    certain: bool = False


class ProjectFiles:
    """Finds project files for @ mentions.

    The files are listed in a thread when they are first needed, and `on_ready` is then called.
    """

    def __init__(self, on_ready: Callable[[], None]) -> None:
        self._on_ready = on_ready
        self._index: FileIndex | None = None
        self._listing: asyncio.Task[None] | None = None
        self._listed_at = 0.0

    def matches(self, typed: str) -> list[str]:
        """The paths that match what was typed.

        Files in the typed folder come first, because the project's list leaves some files out.
        """
        is_due = self._listing is None or time.monotonic() - self._listed_at > _INDEX_SECONDS
        if is_due and (self._listing is None or self._listing.done()):
            self._listing = asyncio.create_task(self._list())
        is_elsewhere = typed.startswith(("/", "~", "../")) or os.path.isabs(typed)
        anywhere = (
            self._index.matches(typed, _MAX_MATCHES) if self._index and not is_elsewhere else []
        )
        return list(dict.fromkeys([*_paths(typed)[:_MAX_MATCHES], *anywhere]))

    async def _list(self) -> None:
        from kimi_tui.attach.index import FileIndex

        self._index = await in_thread(FileIndex.build)
        self._listed_at = time.monotonic()
        self._on_ready()


def suggest(
    text: str,
    before_cursor: str,
    commands: Callable[[], Mapping[str, Action]],
    fitting: Callable[[], list[str]],
    files: ProjectFiles,
) -> list[Suggestion]:
    """The menu's entries for the text so far.

    `fitting` returns the ids of the commands to offer when only the slash is typed.
    """
    if text == before_cursor and len(text) == 1 and text in SLASHES:
        actions = commands()
        saved = [name for name, action in actions.items() if action.group == SAVED_PROMPTS]
        ids = [*fitting(), *saved[:_MAX_SAVED_PROMPTS]]
        return [_suggestion(actions[each], text, certain=True) for each in ids]
    if text == before_cursor and re.fullmatch(rf"[{SLASHES}][\w-]{{1,30}}", text):
        return _commands(text, commands())
    if match := _PATH_ARGUMENT.fullmatch(before_cursor):
        typed = system.with_slashes(match[1])
        if not (paths := _paths(typed)) and " " in typed:
            typed = typed.rpartition(" ")[2]  # the user is typing a further path
            paths = _paths(typed)
        return [Suggestion(path, "", len(typed), path) for path in paths]
    if "@" in before_cursor or "＠" in before_cursor:
        return _mentions(before_cursor, files)
    return []


def _suggestion(action: Action, typed: str, *, certain: bool) -> Suggestion:
    text = action.command + " "
    return Suggestion(action.usage, local(action.title), len(typed), text, action, certain)


def _commands(typed: str, actions: Mapping[str, Action]) -> list[Suggestion]:
    """The commands that match what was typed, best first.

    Only a full name, or the start of an English name, is certain. Other matches are only offered.
    """
    from kimi_tui.ui import search_words

    name, most_used = plain_name(typed[1:]), MOST_USED.split()
    word = name[1:]
    letters = re.compile(".*".join(map(re.escape, word)))
    meant, begun = search_words.meanings(word), search_words.meanings_of_start(word)

    def closeness(action: Action) -> int | None:
        tests = (
            name in (action.command, *action.aliases),
            action.id == search_words.named_in_chinese(word),
            action.command.startswith(name),
            any(alias.startswith(name) for alias in action.aliases),
            action.id in meant,
            word in action.command,
            action.id in begun,
            letters.search(action.command),
            word in (action.title.lower() if word.isascii() else search_words.titles(action)),
        )
        return next((rank for rank, passed in enumerate(tests) if passed), None)

    def use(action: Action) -> int:
        if action.id in meant:
            return meant.index(action.id) - len(meant)
        return most_used.index(action.id) if action.id in most_used else 99 + bool(action.keys)

    found = [(rank, a) for a in actions.values() if (rank := closeness(a)) is not None]
    found.sort(key=lambda pair: (pair[0], use(pair[1])))
    return [_suggestion(action, typed, certain=rank < 4) for rank, action in found]


def _mentions(before_cursor: str, files: ProjectFiles) -> list[Suggestion]:
    from kimi_tui.attach.mentions import as_mention, mention_at

    def written(path: str) -> str:
        text = as_mention(path).removeprefix("@")
        # After a folder, leave the mention unfinished so that the user can go on typing the path.
        return text.removesuffix('"') if path.endswith("/") else f"{text} "

    if (typed := mention_at(before_cursor)) is None:
        return []
    replaces = len(typed) + (1 if before_cursor.endswith(f'"{typed}') else 0)
    typed = system.with_slashes(typed)
    is_partial = bool(typed) and not _exists(typed)

    def is_meant(path: str) -> bool:
        """Whether the typed text is an unfinished form of this path or file name.

        Enter then completes the name, so that the user does not pay for a message without its file.
        """
        names = (path, os.path.basename(path))
        return is_partial and any(_composed(name).startswith(_composed(typed)) for name in names)

    return [
        Suggestion(path, "", replaces, written(path), certain=is_meant(path))
        for path in files.matches(typed)
    ]


def _composed(name: str) -> str:
    return unicodedata.normalize("NFKC", name)


def _exists(typed: str) -> bool:
    return system.can_name_file(typed) and os.path.exists(os.path.expanduser(as_stored(typed)))


def ends_with_folder(before_cursor: str) -> bool:
    """Whether a command ends in a folder's path, as `/attach src\\` does on Windows."""
    if not (match := re.fullmatch(_TAKES_A_PATH, before_cursor)):
        return False
    words = match[1].split(" ")  # the path may have spaces, and other words may come before it
    paths = (" ".join(words[start:]).lstrip('"@') for start in range(len(words)))
    return any(path != "\\" and os.path.isdir(os.path.expanduser(path)) for path in paths)


def _paths(typed: str) -> list[str]:
    folder, slash, start = typed.rpartition("/")
    folder, start = as_stored(folder), search_form(start)
    try:
        with os.scandir(os.path.expanduser(folder + slash) or ".") as entries:
            return sorted(
                folder + slash + entry.name + ("/" if entry.is_dir() else "")
                for entry in islice(entries, _MAX_LISTED)
                if search_form(entry.name).startswith(start)
                and can_be_shown(entry.name)
                and (start or not entry.name.startswith("."))
            )
    except (OSError, ValueError):
        return []
