"""Gives the shell its prompt back while replies keep running.

The program forks before it starts any thread. The shell waits for the small parent process, which
forwards signals and exits with the child's status, unless the child releases it first. This module
imports little, because it runs before the fork.
"""

import contextlib
import os
import signal
import sys
import threading


class Parent:
    """The child's handle on its parent, which is the process that the shell waits for."""

    def __init__(self, release: int, lifeline: int) -> None:
        self._release = release
        self._is_detached = False
        threading.Thread(target=self._die_with_it, args=[lifeline], daemon=True).start()

    def _die_with_it(self, lifeline: int) -> None:
        """Kill this process when the parent dies, unless it has detached.

        Whoever kills the parent means to kill the program, which must not go on using the terminal.
        """
        os.read(lifeline, 1)
        if sys.platform != "win32" and not self._is_detached:
            os.kill(os.getpid(), signal.SIGKILL)

    def detach(self, status: int | None) -> None:
        """Detach from the terminal, and make the parent exit with `status`.

        If `status` is None, the parent goes on waiting for this process.
        """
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
    """Fork, and return a handle on the parent. The call returns only in the child.

    Returns None, with no child, if the system cannot fork or there is no terminal.
    """
    if sys.platform == "win32":
        return None
    if not (os.isatty(0) and os.isatty(1)):
        return None
    (released, release), (lifeline, held) = os.pipe(), os.pipe()
    passed_on = {signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGWINCH}
    # Block these signals until each process has set up its handlers.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, passed_on)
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
