"""The folder of sessions: making, finding, opening and deleting them."""

import contextlib
import os
from pathlib import Path

from kimi_tui.core.attachments import Prompt
from kimi_tui.core.errors import KimiError, UsageError
from kimi_tui.core.messages import new_id
from kimi_tui.store.blobs import Blobs
from kimi_tui.store.drafts import Drafts
from kimi_tui.store.index import Index, read_session, session_files
from kimi_tui.store.journal import Journal
from kimi_tui.store.records import Title
from kimi_tui.store.session import Session


class Library:
    def __init__(self, data: Path) -> None:
        self.folder = data / "sessions"
        self.blobs = Blobs(data / "attachments")
        self.drafts = Drafts(data / "drafts")
        self.index = Index(self.folder, data / "index", self.blobs)

    def path(self, session_id: str) -> Path:
        return self.folder / f"{session_id}.jsonl"

    def new(self, *, save: bool = True) -> Session:
        session_id = new_id()[:12]
        return Session(session_id, Journal(self.path(session_id)) if save else None)

    def resolve(self, prefix: str) -> str:
        ids = list(session_files(self.folder))
        if prefix in ids:
            return prefix
        wanted = prefix.strip().lower()
        matches = sorted(i for i in ids if wanted and i.lower().startswith(wanted))
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise UsageError(
                f'"{prefix}" starts several sessions ({", ".join(matches[:5])}). Give more of it.'
            )
        raise UsageError(f'No session starts with "{prefix}". `kimi-tui sessions` lists them.')

    def last_used(self) -> str | None:
        files = session_files(self.folder)
        return max(files, key=lambda session_id: files[session_id].st_mtime_ns, default=None)

    def peek(self, session_id: str) -> Session:
        """The session as it is now, without a lock. Changes to it are not saved."""
        session = read_session(self.path(session_id))
        if session.read_only and not session.tree.nodes:
            raise KimiError(
                f"{self.path(session_id)} cannot be opened: {session.read_only}. "
                "It was left as it is; upgrade kimi-tui or restore the file."
            )
        return session

    def open(self, session_id: str) -> Session:
        """Lock the session for writing and count it as used. Raises SessionBusy."""
        journal = Journal(self.path(session_id))
        try:
            journal.lock()
        except OSError as error:
            journal.fault = error.strerror or str(error)
        try:
            session = self.peek(session_id)
        except KimiError:
            journal.close()
            raise
        session.journal = journal
        if not session.read_only:
            with contextlib.suppress(OSError):
                os.utime(journal.path)
        return session

    def rename(self, session_id: str, title: str) -> None:
        with contextlib.ExitStack() as after:
            with contextlib.suppress(OSError):  # a new name is not a use
                stat = self.path(session_id).stat()
                after.callback(_set_times, self.path(session_id), stat)
            session = after.enter_context(contextlib.closing(self.open(session_id)))
            session.write(Title(title), sync=True)
            if reason := session.read_only or (session.journal and session.journal.fault):
                raise KimiError(f"The session was not renamed: {reason}.")

    def delete(self, session_id: str) -> None:
        """Remove the file, its draft, what the index held, and attachments that are its alone."""
        try:
            mine = {blob for s in self.index.refresh() if s.id == session_id for blob in s.blobs}
            Journal(self.path(session_id)).delete()
            self.index.texts.remove(session_id)
            self.drafts.save(session_id, Prompt())
            others = self.index.refresh()
            mine -= {blob for summary in others for blob in summary.blobs}
            for other in others:
                if other.problem and mine:  # it may use them in records that cannot be read
                    data = self.path(other.id).read_bytes()
                    mine = {blob for blob in mine if blob.encode() not in data}
            for blob in mine:
                self.blobs.remove(blob)
        except OSError as error:
            raise KimiError(
                f"Deleting {session_id} stopped at {error.filename}: {error.strerror}."
            ) from None


def _set_times(path: Path, stat: os.stat_result) -> None:
    with contextlib.suppress(OSError):
        os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
