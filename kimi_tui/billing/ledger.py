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

from msgspec import Struct
from msgspec.structs import astuple, replace

from kimi_tui.core.errors import KimiError
from kimi_tui.core.files import open_private, remove_lock, take_lock
from kimi_tui.core.language import phrase
from kimi_tui.core.messages import new_id
from kimi_tui.core.usage import Bill, Kind, Usage

if TYPE_CHECKING:
    from sqlite3 import Connection

    from filelock import BaseFileLock


class LedgerEntry(Struct, frozen=True):
    """One request. A stored reply's entry has its node's id, so that it is never entered twice."""

    id: str
    time: float
    day: str  # local, as 2026-12-31
    kind: Kind
    session: str
    folder: str
    provider: str
    model: str  # the one asked for; for a search or a fetch, the one that called it
    effort: str = ""
    turn: str = ""
    prompt: int = 0
    completion: int = 0
    cached: int = 0
    written: int = 0
    reasoning: int = 0
    estimated: bool = False
    cost: float | None = None
    saved: float = 0.0
    # True if it was or may have been billed; false before it is sent and while it waits to retry.
    billed: bool = True
    owner: str = ""  # the process that has it in flight
    hold: float = 0.0  # USD reserved for it while in flight, including its cost so far
    # Columns of the ledger's format that stay zero, because a chat keeps its own estimates.
    counted_input: int = 0
    guessed_input: int = 0
    guessed_output: int = 0

    @property
    def bill(self) -> Bill:
        """The entry as a bill. A search or fetch adds to the cost, but not to the requests."""
        counts = (self.prompt, self.completion, self.cached, self.written, self.reasoning)
        requests = 0 if self.kind in ("search", "fetch") else 1
        return Bill(Usage(*counts, bool(self.estimated)), self.cost, self.saved, requests)

    def costing(self, bill: Bill) -> "LedgerEntry":
        used = bill.usage
        counts = {name: getattr(used, name) for name in Usage.__struct_fields__}
        return replace(self, **counts, cost=bill.cost, saved=bill.saved)


class Spent(Struct, frozen=True):
    """USD spent today and this month. `held` is what requests in flight may still add to both."""

    day: float = 0.0
    month: float = 0.0
    held: float = 0.0


COLUMNS = LedgerEntry.__struct_fields__

_ADD_NEW = """INSERT INTO days VALUES (new.day, new.billed * ifnull(new.cost, 0))
    ON CONFLICT (day) DO UPDATE SET cost = cost + excluded.cost;"""
_REMOVE_OLD = "UPDATE days SET cost = cost - old.billed * ifnull(old.cost, 0) WHERE day = old.day;"

# The triggers keep each day's total, so that a budget is checked without reading any request.
SCHEMA = f"""
CREATE TABLE requests ({", ".join(COLUMNS)}, PRIMARY KEY (id));
CREATE INDEX in_flight ON requests (owner) WHERE owner != '';
CREATE INDEX counted ON requests (model, time) WHERE kind = 'chat' AND NOT estimated;
CREATE TABLE days (day PRIMARY KEY, cost);
CREATE TRIGGER added AFTER INSERT ON requests BEGIN {_ADD_NEW} END;
CREATE TRIGGER changed AFTER UPDATE ON requests BEGIN {_REMOVE_OLD} {_ADD_NEW} END;
CREATE TRIGGER removed AFTER DELETE ON requests BEGIN {_REMOVE_OLD} END;
CREATE TABLE taken (session PRIMARY KEY, size);
"""


PATIENCE = 10  # seconds to wait for another process's write
_INSERT = f"INSERT INTO requests VALUES ({', '.join('?' * len(COLUMNS))})"
_UPSERT = f"{_INSERT} ON CONFLICT (id) DO UPDATE SET " + ", ".join(
    f"{column} = excluded.{column}" for column in COLUMNS[1:]
)


class Presence:
    """Shows other processes that this one is alive, by holding a lock file.

    The random `name` identifies this process. A process id would not do, since those are reused.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = new_id()
        self._held: BaseFileLock | None = None

    def _lock(self, name: str) -> "BaseFileLock":
        return take_lock(self.folder / f"payer-{name}.lock")

    def enter(self) -> None:
        self._held = self._held or self._lock(self.name)

    def leave(self) -> None:
        if self._held:
            remove_lock(self._held)
            self._held = None

    def is_alive(self, name: str) -> bool:
        if name == self.name:
            return True
        try:
            remove_lock(self._lock(name))
        except TimeoutError:
            return True
        return False


class LedgerError(KimiError):
    """The ledger cannot be read or written."""


class Ledger:
    """The ledger file. It is not opened, and sqlite3 is not imported, until it is first used."""

    def __init__(self, data: Path) -> None:
        self.path = data / "ledger.sqlite"
        self.presence = Presence(data / "locks")
        self._connection: Connection | None = None
        self._in_use = threading.Lock()

    @contextlib.contextmanager
    def reading(self) -> Iterator["Transaction"]:
        """Read the ledger with no transaction, since one would hold up every writer."""
        with self._transaction(None) as ledger:
            yield ledger

    @contextlib.contextmanager
    def writing(self) -> Iterator["Transaction"]:
        """A transaction that excludes other writers, so checking and adding a row are atomic."""
        with self._transaction("BEGIN IMMEDIATE") as ledger:
            yield ledger

    @contextlib.contextmanager
    def _transaction(self, begin: str | None) -> Iterator["Transaction"]:
        import sqlite3

        with self._in_use:
            try:
                connection = self._connection = self._connection or self._connect()
                with connection:
                    if begin:
                        connection.execute(begin)
                    yield Transaction(connection, self.presence)
            except (sqlite3.Error, OSError) as error:
                self._disconnect()  # the file may be mended or moved away before the next call
                reason = getattr(error, "strerror", None) or error
                raise LedgerError(
                    phrase("{path} cannot be used: {reason}.", path=self.path, reason=reason)
                ) from None

    def _connect(self) -> "Connection":
        import sqlite3

        # One process at a time creates the tables or changes the journal mode.
        with contextlib.ExitStack() as held:
            held.callback(take_lock(self.presence.folder / "ledger.lock", PATIENCE).release)
            # SQLite would make the file readable by all. It gives its side files this one's mode.
            with contextlib.suppress(FileExistsError):
                os.close(open_private(self.path, os.O_CREAT | os.O_EXCL))
            self._leave_wal_mode()
            connection = sqlite3.connect(
                self.path, timeout=PATIENCE, isolation_level=None, check_same_thread=False
            )
            try:
                connection.execute("PRAGMA synchronous = NORMAL")  # one wait less for the disk
                if not connection.execute("PRAGMA user_version").fetchone()[0]:
                    connection.executescript(f"BEGIN; {SCHEMA} PRAGMA user_version = 1; COMMIT")
            except sqlite3.Error:
                connection.close()
                raise
        # Close the connection when the ledger is collected. The thread that enters older sessions
        # is never joined, and may connect again after `close`.
        weakref.finalize(self, connection.close).atexit = False
        return connection

    def _leave_wal_mode(self) -> None:
        """Earlier versions left the file in WAL mode, which fails on a network folder.

        That mode needs shared memory, except under an exclusive lock. While another process has
        the file open, the lock is refused, and the mode stays until a later start.
        """
        import sqlite3

        with (
            contextlib.closing(sqlite3.connect(self.path, timeout=0)) as connection,
            contextlib.suppress(sqlite3.OperationalError),
        ):
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.execute("PRAGMA journal_mode = DELETE")

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def close(self) -> None:
        with self._in_use:
            self._disconnect()
            self.presence.leave()


class Transaction:
    """The ledger during one transaction."""

    def __init__(self, connection: "Connection", presence: Presence) -> None:
        self._db = connection
        self._presence = presence

    def put(self, entry: LedgerEntry) -> None:
        """Add the entry or bring it up to date. One that has ended unbilled is removed."""
        if entry.owner:
            self._presence.enter()
        if entry.billed or entry.owner:
            self._db.execute(_UPSERT, astuple(entry))
        else:
            self._db.execute("DELETE FROM requests WHERE id = ?", [entry.id])

    def add_missing(self, entries: Iterable[LedgerEntry]) -> None:
        self._db.executemany(f"{_INSERT} ON CONFLICT (id) DO NOTHING", map(astuple, entries))

    def release_dead(self) -> None:
        """End the requests that dead processes left in flight.

        A billed request keeps its last estimated cost, and reserves nothing more. An unbilled one
        is removed.
        """
        owners = self._db.execute("SELECT DISTINCT owner FROM requests WHERE owner != ''")
        for [owner] in owners.fetchall():
            if not self._presence.is_alive(owner):
                # The first condition makes SQLite use the index.
                in_flight = "owner != '' AND owner = ?"
                self._db.execute(f"DELETE FROM requests WHERE {in_flight} AND NOT billed", [owner])
                self._db.execute(f"UPDATE requests SET owner = '' WHERE {in_flight}", [owner])

    def spent(self, day: str, own_turn: str = "") -> Spent:
        """What was spent on this day and in its month, and what requests in flight have reserved.

        Requests of `own_turn` reserve only their known cost, so that a turn does not block itself.
        """
        query = "SELECT day, cost FROM days WHERE day BETWEEN ? AND ?"
        days = dict(self._db.execute(query, [day[:8] + "01", day[:8] + "31"]))
        query = """SELECT total(max(0, CASE turn WHEN ? THEN ifnull(cost, 0) ELSE hold END
                   - billed * ifnull(cost, 0))) FROM requests WHERE owner != ''"""
        [held] = self._db.execute(query, [own_turn]).fetchone()
        return Spent(round(days.get(day, 0.0), 9), round(sum(days.values()), 9), held)

    def recent(self, model: str, count: int) -> list[LedgerEntry]:
        """The model's last replies that the server counted, newest first."""
        where = "model = ? AND kind = 'chat' AND NOT estimated ORDER BY time DESC LIMIT ?"
        return list(self._entries(where, model, count))

    def since(self, day: str) -> Iterator[LedgerEntry]:
        return self._entries("billed AND day >= ?", day)

    def _entries(self, where: str, *values: object) -> Iterator[LedgerEntry]:
        rows = self._db.execute(f"SELECT * FROM requests WHERE {where}", values).fetchall()
        return (LedgerEntry(*row) for row in rows)

    def taken(self) -> dict[str, int]:
        """The session files whose costs have been entered, each with its size at that time."""
        return dict(self._db.execute("SELECT session, size FROM taken"))

    def has_taken(self, session_id: str) -> bool:
        query = "SELECT 1 FROM taken WHERE session = ?"
        return self._db.execute(query, [session_id]).fetchone() is not None

    def note_taken(self, sizes: dict[str, int]) -> None:
        self._db.executemany("REPLACE INTO taken VALUES (?, ?)", sizes.items())
