"""Replies that a test lets go when it chooses."""

import threading

from tests.support.server import Raw, delta, event, usage


class Held(threading.Event):
    """Sends its start at once, and the rest when it is set."""

    def reply(self, start="start", rest=" end", used=None):
        ending = [delta("stop", content=rest), event({"choices": [], "usage": used or usage()})]
        return Raw([delta(content=start) if start else b": hello\n\n", self, *ending])


def by_effort(**answers):
    """For versions whose requests arrive in any order."""
    return lambda body: answers[body["reasoning_effort"]]


def last_text(body):
    return body["messages"][-1]["content"]
