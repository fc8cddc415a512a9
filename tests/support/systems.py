"""Running the same tests on every system.

A test is skipped only for something that the system lacks, and the reason names it. Most tests
need no mark for that: on Windows, one that reaches for such a thing is skipped at that point.
"""

import importlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import pytest


def _can_make_links():
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, "link")
        try:
            link.symlink_to("target")
        except OSError:
            return False
        return link.is_symlink()  # Wine reports success and does nothing


WINDOWS = sys.platform == "win32"
HAS_LINKS = not WINDOWS or _can_make_links()
NO_LINKS = "Wine, and Windows outside developer mode, make no symbolic links"
_TESTS = Path(__file__).parents[1]

needs_links = pytest.mark.skipif(not HAS_LINKS, reason=NO_LINKS)
only_on_windows = pytest.mark.skipif(not WINDOWS, reason="this system has no cmd.exe")


def windows_lacks(thing):
    """A mark for a test, or for one of its cases."""
    return pytest.mark.skipif(WINDOWS, reason=f"Windows has no {thing}")


def has_mode(path, mode):
    """Windows has no permission bits, so there this says only that the file exists."""
    return path.exists() and (WINDOWS or path.stat().st_mode & 0o777 == mode)


def is_private(path):
    return has_mode(path, 0o700 if path.is_dir() else 0o600)


def is_running(pid):
    if WINDOWS:  # where os.kill takes the signal 0 for ctrl+c
        import _winapi

        try:
            process = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
        except OSError:
            return False
        state = _winapi.WaitForSingleObject(process, 0)
        _winapi.CloseHandle(process)
        return state == _winapi.WAIT_TIMEOUT
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def adapt_to_windows():
    _import_terminal_without_a_pty()
    os.mkfifo = _skipping("Windows has no named pipes among its files")
    if not HAS_LINKS:
        _for_tests(os, "symlink", _skipping(NO_LINKS))
        _for_tests(Path, "symlink_to", _skipping(NO_LINKS))
    for owner, name in ((shutil, "rmtree"), (os, "rmdir"), (Path, "rmdir")):
        _for_tests(owner, name, _remove_unless_current)
    _for_tests(subprocess, "run", _run_if_installed)
    # The tests' own files have the same bytes everywhere. The program's calls are left alone.
    _for_tests(Path, "read_text", lambda read, path, encoding="utf-8": read(path, encoding))
    _for_tests(
        Path,
        "write_text",
        lambda write, path, text, encoding="utf-8", newline="": write(
            path, text, encoding, newline=newline
        ),
    )


def _skipping(reason):
    return lambda *_, **__: pytest.skip(reason)


def _import_terminal_without_a_pty():
    missing = ("fcntl", "pty", "termios")
    stand_in = mock.Mock(openpty=_skipping("Windows has no pty"))
    importlib.import_module("pyte")  # first, so that only our module sees the stand-in
    sys.modules.update(dict.fromkeys(missing, stand_in))
    importlib.import_module("tests.support.terminal")
    for name in missing:
        del sys.modules[name]


def _remove_unless_current(remove, folder, *args, **options):
    if Path.cwd().is_relative_to(Path(folder).absolute()):
        pytest.skip("Windows has no way to remove the working folder")
    return remove(folder, *args, **options)


def _run_if_installed(run, command, *args, **options):
    try:
        return run(command, *args, **options)
    except FileNotFoundError:
        if command[0] in ("git", "bash"):
            pytest.skip(f"{command[0]} is not installed")
        raise


def _for_tests(owner, name, replacement):
    """A test's own calls go to the replacement, which is given the original first."""
    original = getattr(owner, name)

    def choose(*args, **options):
        if Path(sys._getframe(1).f_code.co_filename).is_relative_to(_TESTS):
            return replacement(original, *args, **options)
        return original(*args, **options)

    setattr(owner, name, choose)


def python_line(code):
    """A line for either system's shell. The code may have only single quotes."""
    return f'"{sys.executable}" -c "{code}"'
