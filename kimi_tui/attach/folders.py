"""A folder or a glob as one attachment, without ignored files, binaries and secrets."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from kimi_tui.attach.content import MAX_TEXT_BYTES, file_text, text_upload
from kimi_tui.core.attachments import Upload, file_block
from kimi_tui.core.errors import UsageError
from kimi_tui.core.text import read_file, redact

MAX_FILES = 10_000
_PRIVATE = GitIgnoreSpec.from_lines(
    """.env .env.* *.env .envrc !.env.example !.env.sample *.pem *.key *.p12 *.pfx *.keystore
    id_rsa* id_dsa* id_ecdsa* id_ed25519* .netrc .npmrc .pypirc .pgpass .git-credentials .htpasswd
    credentials credentials.json credentials.toml secrets.json secrets.toml secrets.y*ml *.tfvars
    *.tfstate .ssh/ .aws/ .gnupg/""".split()  # noqa: SIM905
)
_REPOSITORIES = (".git", ".hg", ".svn")


class _Ignores:
    """The .gitignore files from a path's folder up to the top of its repository."""

    def __init__(self, root: Path) -> None:
        inside = (folder for folder in (root, *root.parents) if (folder / ".git").exists())
        self._root = root
        self._top = next(inside, root)
        self._specs: dict[Path, GitIgnoreSpec] = {}
        self._folders: dict[Path, bool] = {}

    def _spec(self, folder: Path) -> GitIgnoreSpec:
        if folder not in self._specs:
            file = folder / ".gitignore"
            text = file_text(read_file(file, MAX_TEXT_BYTES), str(file)) if file.is_file() else ""
            try:
                self._specs[folder] = GitIgnoreSpec.from_lines(text.split("\n"))
            except ValueError as error:
                raise UsageError(f"{file} has a bad pattern ({error}). Correct it.") from None
        return self._specs[folder]

    def hides(self, path: Path, *, folder: bool = False) -> bool:
        if path == self._root or not path.is_relative_to(self._root):
            return False  # what the user names is wanted, ignored or not
        if path.parent not in self._folders:
            self._folders[path.parent] = self.hides(path.parent, folder=True)
        if self._folders[path.parent] or path.name in _REPOSITORIES:
            return True
        for parent in path.parents:
            name = path.relative_to(parent).as_posix() + "/" * folder
            if (verdict := self._spec(parent).check_file(name).include) is not None:
                return verdict
            if parent == self._top:
                break
        return False


def _walk(root: Path, ignores: _Ignores) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(f for f in folders if not ignores.hides(Path(folder, f), folder=True))
        yield from (Path(folder, file) for file in sorted(files))


def folder_upload(name: str, root: Path, matches: Iterable[Path] | None = None) -> Upload:
    """The files under `root`, or those of them that a glob matched."""
    root = Path(os.path.abspath(root))
    ignores = _Ignores(root)
    too_large = UsageError(
        f"{name} is past the limit of {MAX_FILES:,} files or {MAX_TEXT_BYTES >> 20} MB of text. "
        "Attach a subfolder or a glob."
    )
    blocks, skipped, size = [], [], 0
    for seen, path in enumerate(_walk(root, ignores) if matches is None else matches):
        path = Path(os.path.abspath(path))
        if seen >= MAX_FILES:
            raise too_large
        if not path.is_file() or ignores.hides(path):
            continue
        shown = Path(os.path.relpath(path, root.parent)).as_posix()
        if (text := _shareable(path, root, shown)) is None:
            skipped.append(shown)
        else:
            blocks.append(file_block(shown, text))
            size += len(blocks[-1])
        if size > MAX_TEXT_BYTES:
            raise too_large
    if not blocks:
        raise UsageError(f"{name} has no text files to attach. Check the path.")
    more = f" and {len(skipped) - 5} more" if len(skipped) > 5 else ""
    note = f"Skipped as binary, secret or too large: {', '.join(skipped[:5])}{more}."
    return text_upload("folder", name, "\n\n".join(blocks), len(blocks), note * bool(skipped))


def _shareable(path: Path, root: Path, shown: str) -> str | None:
    target = path.resolve()  # a link must not bring in a secret, or a file from elsewhere
    if not target.is_relative_to(root.resolve()):
        return None
    if _PRIVATE.match_file(shown.lower()) or _PRIVATE.match_file(target.name.lower()):
        return None
    try:
        text = file_text(read_file(path, MAX_TEXT_BYTES), shown)
    except UsageError:
        return None
    return None if "PRIVATE KEY-----\n" in text or redact(text) != text else text
