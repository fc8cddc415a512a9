"""A clock that a test moves, and a prompt cache for the test server that goes by it."""

import json
import time

from tests.support.server import Say, usage

_real_time = time.time


class Clock:
    """Only the wall clock moves, as it does while a machine sleeps."""

    def __init__(self, monkeypatch):
        self.ahead = 0
        monkeypatch.setattr(time, "time", lambda: _real_time() + self.ahead)

    def skip(self, seconds):
        self.ahead += seconds


class Cache:
    """Use it as `server.default`. The first message has `first` tokens, and any other ten.

    `answered` has the usage of each request.
    """

    def __init__(self, first=500_000):
        self.first = first
        self.expiries = {}
        self.answered = []

    def __call__(self, body):
        names = ("model", "reasoning_effort", "tools", "prompt_cache_key", "prompt_cache_options")
        messages, now = body["messages"], time.time()
        starts = [
            json.dumps([*map(body.get, names), messages[: count + 1]])
            for count in range(len(messages))
        ]
        sizes = [self.first + 10 * count for count in range(len(messages))]
        live = (n for start, n in zip(starts, sizes, strict=True) if self.holds(start, now))
        cached = max(live, default=0)
        ttl = 3600 if body.get("prompt_cache_options", {}).get("ttl") == "1h" else 300
        self.expiries |= dict.fromkeys(starts, now + ttl)
        output = min(50, body.get("max_completion_tokens", 50))
        used = usage(sizes[-1], cached, output, sizes[-1] - cached)
        self.answered.append(used)
        return Say(usage=used) if output == 50 else Say("", "Let", finish="length", usage=used)

    def holds(self, start, now):
        return self.expiries.get(start, 0) > now

    @property
    def hits(self):
        return [used["prompt_tokens_details"]["cached_tokens"] > 0 for used in self.answered]
