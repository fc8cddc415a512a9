"""Writing a code block to a file."""

import itertools
import os
import re
from pathlib import Path

from kimi_tui.core.errors import UsageError
from kimi_tui.core.systems import system
from kimi_tui.core.text import repair
from kimi_tui.project.block import CodeBlock
from kimi_tui.project.files import chosen_path, inside, with_needed_line_ends
from kimi_tui.project.writer import Draft, Plan

_NAMING_COMMENT = re.compile(
    r"\s*(?:#|//|--|;|/\*|<!--)\s*(?:(?:file(?:name)?|path|文件名?)\s*[:：]\s*)?"
    r"(?P<name>[\w./-]*\w\.[A-Za-z]\w{0,7})\s*(?:\*/|-->)?\s*",
    re.IGNORECASE,
)
_WHOLE_NAMES = {"dockerfile": "Dockerfile", "make": "Makefile", "makefile": "Makefile"}
_EXTENSIONS = {"console": "txt", "jsonc": "jsonc", "jsonl": "jsonl", "rust": "rs", "yml": "yml"}


def suggest_name(block: CodeBlock, root: Path) -> str:
    """A name to save the block under: the one that the reply gave, or else an unused one."""
    comment = _NAMING_COMMENT.fullmatch(block.text.partition("\n")[0])
    given = block.name.strip() or (comment["name"] if comment else "")
    if block.is_diff and not given.endswith((".patch", ".diff")):
        return _unused("changes.patch", root)  # the name is that of the file to be patched
    for name in (given, re.split(r"[/\\]", given)[-1]):
        try:
            if not os.path.isdir(inside(root, name)):
                return name
        except (UsageError, ValueError):
            continue
    language = block.language.lower()
    return _unused(_WHOLE_NAMES.get(language) or f"snippet.{_extension(language)}", root)


def _extension(language: str) -> str:
    from pygments.lexers import find_lexer_class_by_name
    from pygments.util import ClassNotFound

    if language in _EXTENSIONS:
        return _EXTENSIONS[language]
    try:
        patterns = find_lexer_class_by_name(language).filenames
    except ClassNotFound:
        return language if re.fullmatch(r"[a-z][a-z0-9]{0,3}", language) else "txt"
    plain = [pattern[2:] for pattern in patterns if re.fullmatch(r"\*\.\w+", pattern)]
    return plain[0] if plain else "txt"


def _unused(name: str, root: Path) -> str:
    stem, extension = os.path.splitext(name)
    numbered = (f"{stem}-{number}{extension}" for number in itertools.count(2))
    return next(one for one in itertools.chain([name], numbered) if not os.path.lexists(root / one))


def plan_save(block: CodeBlock, name: str) -> tuple[Path, Plan]:
    """The file's path, and the plan that writes it. `name` is the user's own choice.

    If `name` is a folder, the file goes in it under the suggested name. Raises UsageError.
    """
    draft = Draft([block])
    path = chosen_path(name.strip())
    if os.path.isdir(path) or system.with_slashes(name.strip()).endswith("/"):
        path /= Path(suggest_name(block, path)).name
    text = repair(block.text)
    if text and not text.endswith("\n"):
        text += "\n"
    draft.put(draft.open_for_user(path), with_needed_line_ends(path, text.encode()))
    return path, draft.plan()
