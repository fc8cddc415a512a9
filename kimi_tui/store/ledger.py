"""The ledger: a row for each request that may have been billed, with none of its text.

It is one SQLite file that every process writes. Each call may wait for the disk or for another
process, so none belongs on the event loop.
"""

import contextlib
import os
import threading
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import astuple

from kimi_tui.core.errors import KimiError
from kimi_tui.core.files import make_private_folder, open_private
from kimi_tui.store.entries import COLUMNS, SCHEMA, Entry, Spent
from kimi_tui.store.presence import Presence

if TYPE_CHECKING:
    from sqlite3 import Connection

PATIENCE = 10  # seconds to wait for another process's write
_INSERT = f"INSERT INTO requests VALUES ({', '.join('?' * len(COLUMNS))})"
_UPSERT = f"{_INSERT} ON CONFLICT (id) DO UPDATE SET " + ", ".join(
    f"{column} = excluded.{column}" for column in COLUMNS[1:]
)


class LedgerError(KimiError):
    """The ledger cannot be read or written."""


class Ledger:
    """Nothing is opened, or even imported, before the first call."""

    def __init__(self, data: Path) -> None:
        self.path = data / "ledger.sqlite"
        self.presence = Presence(data / "locks")
        self._connection: Connection | None = None
        self._in_use = threading.Lock()

    @contextlib.contextmanager
    def reading(self) -> Iterator["Page"]:
        with self._transaction("BEGIN") as page:
            yield page

    @contextlib.contextmanager
    def writing(self) -> Iterator["Page"]:
        """No other process writes meanwhile, so a check and the row that it admits are one step."""
        with self._transaction("BEGIN IMMEDIATE") as page:
            yield page

    @contextlib.contextmanager
    def _transaction(self, begin: str) -> Iterator["Page"]:
        import sqlite3

        with self._in_use:
            try:
                connection = self._connection = self._connection or self._connect()
                with connection:
                    connection.execute(begin)
                    yield Page(connection, self.presence)
            except (sqlite3.Error, OSError) as error:
                self._disconnect()  # the file may be mended or moved away before the next call
                reason = getattr(error, "strerror", None) or error
                raise LedgerError(f"{self.path} cannot be used: {reason}.") from None

    def _connect(self) -> "Connection":
        import sqlite3

        from filelock import FileLock

        make_private_folder(self.presence.folder)
        # SQLite does not wait for a busy file while it changes the journal mode.
        with FileLock(self.presence.folder / "ledger.lock", timeout=PATIENCE, mode=0o600):
            # SQLite would make the file readable by all. It gives its side files this one's mode.
            with contextlib.suppress(FileExistsError):
                os.close(open_private(self.path, os.O_CREAT | os.O_EXCL))
            connection = sqlite3.connect(
                self.path, timeout=PATIENCE, isolation_level=None, check_same_thread=False
            )
            try:
                # A commit then outlasts a kill without waiting for the disk.
                connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
                if not connection.execute("PRAGMA user_version").fetchone()[0]:
                    connection.executescript(f"BEGIN; {SCHEMA} PRAGMA user_version = 1; COMMIT")
            except sqlite3.Error:
                connection.close()
                raise
        # Nothing waits for the intake of older sessions, which may connect again after `close`.
        weakref.finalize(self, connection.close).atexit = False
        return connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def close(self) -> None:
        with self._in_use:
            self._disconnect()
            self.presence.leave()


class Page:
    """The ledger during one transaction."""

    def __init__(self, connection: "Connection", presence: Presence) -> None:
        self._db = connection
        self._presence = presence

    def put(self, entry: Entry) -> None:
        """Add the entry or bring it up to date. One that has ended unbilled is removed."""
        if entry.owner:
            self._presence.enter()
        if entry.billed or entry.owner:
            self._db.execute(_UPSERT, astuple(entry))
        else:
            self._db.execute("DELETE FROM requests WHERE id = ?", [entry.id])

    def add_missing(self, entries: Iterable[Entry]) -> None:
        self._db.executemany(f"{_INSERT} ON CONFLICT (id) DO NOTHING", map(astuple, entries))

    def release_dead(self) -> None:
        """What a killed process left in flight stays as last estimated, and holds nothing more."""
        owners = self._db.execute("SELECT DISTINCT owner FROM requests WHERE owner != ''")
        for [owner] in owners.fetchall():
            if not self._presence.is_alive(owner):
                in_flight = "owner != '' AND owner = ?"  # the first half selects the index
                self._db.execute(f"DELETE FROM requests WHERE {in_flight} AND NOT billed", [owner])
                self._db.execute(f"UPDATE requests SET owner = '' WHERE {in_flight}", [owner])

    def spent(self, day: str, own_turn: str = "") -> Spent:
        """This reads a month's daily totals at most. A turn holds nothing against itself."""
        query = "SELECT day, cost FROM days WHERE day BETWEEN ? AND ?"
        days = dict(self._db.execute(query, [day[:8] + "01", day[:8] + "31"]))
        query = """SELECT total(max(0, iif(turn = ?, ifnull(cost, 0), hold)
                   - billed * ifnull(cost, 0))) FROM requests WHERE owner != ''"""
        [held] = self._db.execute(query, [own_turn]).fetchone()
        return Spent(round(days.get(day, 0.0), 9), round(sum(days.values()), 9), held)

    def recent(self, model: str, count: int) -> list[Entry]:
        """The model's last replies that the server counted, newest first."""
        where = "model = ? AND kind = 'chat' AND NOT estimated ORDER BY time DESC LIMIT ?"
        return list(self._entries(where, model, count))

    def since(self, day: str) -> Iterator[Entry]:
        return self._entries("billed AND day >= ?", day)

    def _entries(self, where: str, *values: object) -> Iterator[Entry]:
        rows = self._db.execute(f"SELECT * FROM requests WHERE {where}", values)
        return (Entry(*row) for row in rows)

    def taken(self) -> dict[str, int]:
        """The session files that have been taken in, each with the size that it had."""
        return dict(self._db.execute("SELECT session, size FROM taken"))

    def has_taken(self, session_id: str) -> bool:
        query = "SELECT 1 FROM taken WHERE session = ?"
        return self._db.execute(query, [session_id]).fetchone() is not None

    def note_taken(self, sizes: dict[str, int]) -> None:
        self._db.executemany("REPLACE INTO taken VALUES (?, ?)", sizes.items())
