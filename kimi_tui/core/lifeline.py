"""Tying a program and its children to this process, so that they end even if it is killed.

A killed process cannot clean up, but the system closes what it had open. So each lifeline is
something that we hold open, and closing it ends the program.
"""

import os
import subprocess
import sys
import threading

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _kernel = ctypes.WinDLL("kernel32")
    _kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE
    _EXTENDED_LIMITS, _KILL_ON_CLOSE, _SET_QUOTA_AND_TERMINATE = 9, 0x2000, 0x0101

    class _Limits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are set."""

        _fields_ = (
            ("times", ctypes.c_int64 * 2),
            ("flags", wintypes.DWORD),
            ("working_set", ctypes.c_size_t * 2),
            ("processes", wintypes.DWORD),
            ("affinity", ctypes.c_size_t),
            ("classes", wintypes.DWORD * 2),
            ("transfers", ctypes.c_uint64 * 6),
            ("memory", ctypes.c_size_t * 4),
        )

    class Lifeline:
        """A job object, whose processes Windows ends when it is closed."""

        def __init__(self) -> None:
            self._job = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
            limits = _Limits(flags=_KILL_ON_CLOSE)
            size = ctypes.sizeof(limits)
            _kernel.SetInformationJobObject(self._job, _EXTENDED_LIMITS, ctypes.byref(limits), size)

        def attach(self, pid: int) -> None:
            process = wintypes.HANDLE(_kernel.OpenProcess(_SET_QUOTA_AND_TERMINATE, False, pid))
            _kernel.AssignProcessToJobObject(self._job, process)
            _kernel.CloseHandle(process)

        def close(self) -> None:
            _kernel.CloseHandle(self._job)

else:
    # The second `read` returns when our end of the pipe closes. `pkill -s` reaches the children
    # that have left the group but not the session, as `timeout` does.
    _GUARD = 'read leader || exit; read _; kill -s KILL -- "-$leader"; pkill -KILL -s "$leader"'

    class Lifeline:
        """A pipe to a shell that does nothing but wait for it to close."""

        def __init__(self) -> None:
            self._guard = subprocess.Popen(
                ["/bin/sh", "-c", _GUARD],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={"PATH": os.defpath},
                start_new_session=True,  # so that it outlasts a signal to our whole group
            )

        def attach(self, pid: int) -> None:
            """The process must lead a session of its own."""
            assert self._guard.stdin
            self._guard.stdin.write(b"%d\n" % pid)

        def close(self) -> None:
            assert self._guard.stdin
            self._guard.stdin.close()
            threading.Thread(target=self._guard.wait, daemon=True).start()
