"""The files that a path or a glob stands for, the names that they go by, and their content."""

import functools
import glob
import hashlib
import itertools
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from kimi_tui.attach.content import MAX_FILE_BYTES, MAX_TEXT_BYTES, Reading
from kimi_tui.attach.reading import read_bytes, read_plain
from kimi_tui.attach.words import WHOLE, Selection, split_selection, whole_path
from kimi_tui.core.errors import UsageError
from kimi_tui.core.text import read_file, redact, repair

MAX_FILES = 10_000
_MAX_MATCHES = 500_000  # ignored ones too
_CLOCK_STEP_NS = 2_000_000_000  # the coarsest that file systems keep
_PRIVATE = """.env .env.* *.env .envrc !.env.example !.env.sample *.pem *.key *.p12 *.pfx *.keystore
    id_rsa* id_dsa* id_ecdsa* id_ed25519* .netrc .npmrc .pypirc .pgpass .git-credentials .htpasswd
    credentials credentials.json credentials.toml secrets.json secrets.toml secrets.y*ml *.tfvars
    *.tfstate .ssh/ .aws/ .gnupg/"""


class Source(NamedTuple):
    kind: Literal["file", "folder", "glob"]
    root: str  # the file, the folder, or the folder before a glob's first wildcard
    prefix: str  # the start of each path, which is left off to make its name
    paths: list[str]
    selection: Selection

    def key(self, path: str) -> str:
        """What tells this file, or this part of it, from every other."""
        return repair(path + self.selection.suffix)

    def name(self, path: str) -> str:
        return self.key(path).removeprefix(repair(self.prefix))

    def read(self, path: str) -> Reading:
        """Raises UsageError for a file that cannot be sent, or that only its own name may send."""
        name = self.name(path)
        if self.kind == "file":
            shown = Path(path.removeprefix(_as_prefix(whole_path("."))))
            return read_bytes(read_file(shown, MAX_FILE_BYTES), name, self.selection)
        self._check_shareable(path, name)
        if self.kind == "glob":
            reading = read_bytes(read_file(Path(path), MAX_FILE_BYTES), name, self.selection)
        else:
            limit = MAX_FILE_BYTES if path.endswith(".ipynb") else MAX_TEXT_BYTES
            data = read_file(Path(path), limit)
            if data.startswith(b"%PDF-") or b"\0\0\0\0" in data[:1024]:  # not worth a guess
                raise UsageError(f"{name} is not text.")
            reading = read_plain(data, name)
        text = reading.text or ""
        if "PRIVATE KEY-----\n" in text or redact(text) != text:
            raise UsageError(f"{name} holds a key.")
        return reading

    def _check_shareable(self, path: str, name: str) -> None:
        target = os.path.realpath(path)  # a link must not bring in a secret, or a file from afar
        if not target.startswith(os.path.join(os.path.realpath(self.root), "")):
            raise UsageError(f"{name} is a link that leads out of the folder.")
        from_root = path.removeprefix(os.path.dirname(self.root))
        is_private = _private_matcher()
        if is_private(from_root.lower()) or is_private(os.path.basename(target).lower()):
            raise UsageError(f"{name} may be a secret.")
        if "\n" in name:
            raise UsageError(f"{name!r} has a line break in its name.")


@functools.cache
def _private_matcher() -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(_PRIVATE.split()).match_file


def too_many(name: str) -> UsageError:
    return UsageError(
        f"{name} is past the limit of {MAX_FILES:,} files or {MAX_TEXT_BYTES >> 20} MB of text. "
        "Attach a subfolder or a glob."
    )


def find_source(word: str) -> Source:
    """List what a word names, without reading it."""
    place, selection = split_selection(word)
    if not place:
        raise UsageError("The path to attach is empty. Give a file, a folder, a glob or a URL.")
    root, pattern = _split_glob(place)
    prefix = _prefix(root)
    root = whole_path(root)
    if not pattern and not os.path.isdir(root):
        return Source("file", root, prefix, [root], selection)
    from kimi_tui.project.listing import project_files

    if not pattern and selection != WHOLE:
        raise UsageError(f"{place} is a folder. Leave out {selection.suffix}.")
    found = _matches(root, pattern, word) if pattern else project_files(root)
    names = list(itertools.islice(found, MAX_FILES + 1))
    if len(names) > MAX_FILES:
        raise too_many(word)
    names.sort(key=lambda name: (name.split("/")[:-1], name))  # a folder's files, then its folders
    paths = _without_second_links([_as_prefix(root) + name for name in names])
    return Source("glob" if pattern else "folder", root, prefix, paths, selection)


def _split_glob(place: str) -> tuple[str, str]:
    """The fixed start and the pattern. What exists is no pattern, as with `app/[id]/*.tsx`."""
    parts = Path(place).parts
    for index, part in enumerate(parts):
        if glob.has_magic(part) and not os.path.lexists(Path(*parts[: index + 1])):
            return str(Path(*parts[:index])), "/".join(parts[index:])
    return place, ""


def _as_prefix(folder: str) -> str:
    return folder.removesuffix("/") + "/"


def _prefix(typed: str) -> str:
    """A name starts at the working folder. Outside it, it holds no more than the user typed."""
    root, here = whole_path(typed), _as_prefix(whole_path("."))
    if _as_prefix(root).startswith(here):
        return here
    named = [part for part in Path(os.path.normpath(typed)).parts if part != ".."]
    depth = 1 if os.path.isabs(typed) else max(len(named), 1)
    return _as_prefix(root.rsplit("/", depth)[0])


def _matches(root: str, pattern: str, word: str) -> Iterable[str]:
    from kimi_tui.project.listing import wanted

    found = list(itertools.islice(glob.iglob(pattern, root_dir=root, recursive=True), _MAX_MATCHES))
    if len(found) == _MAX_MATCHES:
        raise too_many(word)
    names = [name.replace(os.sep, "/") for name in dict.fromkeys(found)]
    kept = [name for name in wanted(root, names) if os.path.isfile(f"{root}/{name}")]
    if kept or "/" in pattern or "**" in pattern:
        return kept
    # Whoever asks for papers/*.pdf where every one is ignored can only mean those.
    return [name for name in names if os.path.isfile(f"{root}/{name}")]


def _without_second_links(paths: list[str]) -> list[str]:
    """Leave out a link to a file that is there already."""
    links = [path for path in paths if os.path.islink(path)]
    if not links:
        return paths
    targets = {os.path.realpath(path) for path in set(paths).difference(links)}
    repeats = set()
    for link in links:
        if (target := os.path.realpath(link)) in targets:
            repeats.add(link)
        targets.add(target)
    return [path for path in paths if path not in repeats]


def signature(path: str) -> str:
    """What differs after any write to a file. Nothing, if the file cannot vouch for that."""
    try:
        about = os.stat(path)
    except OSError:
        return ""
    if abs(time.time_ns() - about.st_mtime_ns) < _CLOCK_STEP_NS:
        return ""  # a second write within one step of the clock would leave the same times
    return f"{about.st_size} {about.st_mtime_ns} {about.st_ctime_ns} {about.st_ino}"


def stamp_of(signatures: dict[str, str]) -> str:
    """One short digest for the signatures of all of a source's files, if each has one."""
    if not signatures or not all(signatures.values()):
        return ""
    return hashlib.sha256(ascii(signatures).encode()).hexdigest()[:16]
