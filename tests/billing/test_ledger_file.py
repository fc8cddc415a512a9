"""The ledger's file: on a network folder, as earlier versions left it, and shared."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from kimi_tui.billing.ledger import Ledger, LedgerEntry
from tests.support.systems import windows_lacks

DAY = "2026-12-01"
# It is killed before the row has moved from the WAL into the file itself.
EARLIER_VERSION = f"""
import os, sqlite3, sys
from kimi_tui.billing.ledger import SCHEMA
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.executescript(f"PRAGMA journal_mode = WAL; {{SCHEMA}} PRAGMA user_version = 1")
db.execute("INSERT INTO requests (id, day, cost, billed, owner) VALUES ('a', '{DAY}', 2, 1, '')")
os._exit(0)
"""
WRITER = f"""
import pathlib, sys
from kimi_tui.billing.ledger import Ledger, LedgerEntry
ledger = Ledger(pathlib.Path(sys.argv[1]))
for n in range(20):
    with ledger.writing() as page:
        page.put(LedgerEntry(f"{{sys.argv[2]}} {{n}}", 0, "{DAY}", "chat", *"sfpm", cost=1))
"""


@pytest.fixture
def left_in_wal_mode(tmp_path):
    path = tmp_path / "ledger.sqlite"
    subprocess.run([sys.executable, "-c", EARLIER_VERSION, path], check=True)
    assert is_wal(path) and path.with_name("ledger.sqlite-wal").stat().st_size
    return path


def is_wal(path):
    return path.read_bytes()[18] == 2


def spend_one(folder, name):
    with closing(Ledger(folder)) as ledger, ledger.writing() as page:
        page.put(LedgerEntry(name, 0, DAY, "chat", *"sfpm", cost=1))
        return page.spent(DAY).day


@windows_lacks("SQLite driver without shared memory")
def test_a_folder_without_shared_memory_will_do(left_in_wal_mode, tmp_path, monkeypatch):
    connect = sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda path, **k: connect(f"file:{path}?vfs=unix-none", uri=True, **k)
    )
    assert (spend_one(tmp_path, "b"), spend_one(tmp_path / "new", "b")) == (3, 1)
    assert not is_wal(left_in_wal_mode)


def test_a_file_that_an_earlier_version_has_open_is_shared_with_it(left_in_wal_mode, tmp_path):
    with closing(sqlite3.connect(left_in_wal_mode)) as earlier:
        earlier.execute("SELECT * FROM days").fetchall()
        assert spend_one(tmp_path, "b") == 3
        assert earlier.execute("SELECT cost FROM days").fetchall() == [(3,)]
    assert spend_one(tmp_path, "c") == 4
    assert not is_wal(left_in_wal_mode)


def test_several_processes_write_while_another_is_reading(left_in_wal_mode, tmp_path):
    with closing(Ledger(tmp_path)) as ledger:
        writers = [subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, n]) for n in "xyz"]
        with ledger.reading() as page:
            next(page.since(DAY))
            assert [writer.wait() for writer in writers] == [0, 0, 0]
            assert page.spent(DAY).day == 62
