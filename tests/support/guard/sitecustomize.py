"""Keeps the tests, and every Python process that they start, on loopback."""

import sys


def refuse_outside(event, args):
    if event == "socket.getaddrinfo":
        host = args[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    if (host.decode() if isinstance(host, bytes) else host) not in (
        "127.0.0.1",
        "::1",
        "localhost",
    ):
        raise RuntimeError(f"the tests may reach loopback only, not {host!r}")


sys.addaudithook(refuse_outside)
