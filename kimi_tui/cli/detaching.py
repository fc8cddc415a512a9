"""Letting the shell have its prompt back while replies go on.

The program forks before it has any thread. The shell waits for the small parent, which passes
signals on and ends as the child does, unless the child releases it first. This imports little.
"""

import contextlib
import os
import signal
import sys
import threading


class Parent:
    """The child's hold on the process that the shell waits for."""

    def __init__(self, release: int, lifeline: int) -> None:
        self._release = release
        self._is_detached = False
        threading.Thread(target=self._die_with_it, args=[lifeline], daemon=True).start()

    def _die_with_it(self, lifeline: int) -> None:
        """Whoever kills the parent means the program, which must not go on using the terminal."""
        os.read(lifeline, 1)
        if sys.platform != "win32" and not self._is_detached:
            os.kill(os.getpid(), signal.SIGKILL)

    def detach(self, status: int | None) -> None:
        """Leave the terminal. The parent exits with `status` now, or with None waits as before."""
        self._is_detached = True
        _let_go_of_the_terminal()
        if sys.platform != "win32":
            os.setsid()
        if status is not None:
            with contextlib.suppress(OSError):
                os.write(self._release, bytes([status]))


def _let_go_of_the_terminal() -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nowhere, stream)
    os.close(nowhere)


def fork() -> Parent | None:
    """Returns only in the child. None where there is no fork, or no terminal to leave."""
    if sys.platform == "win32":
        return None
    if not (os.isatty(0) and os.isatty(1)):
        return None
    (released, release), (lifeline, held) = os.pipe(), os.pipe()
    passed_on = {signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGWINCH}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, passed_on)  # until each has its handlers
    try:
        child = os.fork()
    except OSError:
        child = None
    if not child:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        os.close(released)
        os.close(held)
        return None if child is None else Parent(release, lifeline)

    def pass_on(number: int, _: object) -> None:
        if number == signal.SIGHUP:
            _let_go_of_the_terminal()
        with contextlib.suppress(ProcessLookupError):
            os.kill(child, number)

    for number in passed_on:
        signal.signal(number, pass_on)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    os.close(release)
    if status := os.read(released, 1):
        os._exit(status[0])
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os._exit(code if code >= 0 else 128 - code)
