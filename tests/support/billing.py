"""A host that keeps a prompt cache and a bill, as the services do."""

import json
import time
from dataclasses import dataclass

from tests.support.server import Say, call, usage

CHARS_A_TOKEN = 4  # as many as kimi-tui estimates for the long words that tests use


@dataclass
class Billed:
    body: dict
    uncached: float
    input: float
    output: float


class BillingHost:
    """Use it as `server.default`. Prices are those of kimi-k3.1-pro.

    `searches` is how many calls the next reply makes, `thinking` is run before each answer, and
    `wordy` has every reply take all of its output limit.
    """

    def __init__(self):
        self.billed, self.expiries = [], {}
        self.searches, self.thinking, self.wordy, self.caches = 0, lambda: None, False, True

    def __call__(self, body):
        now, start = time.time(), json.dumps([body.get(n) for n in ("model", "reasoning_effort")])
        prompt = cached = 0
        for message in body["messages"]:
            start = str(hash((start, json.dumps(message))))
            prompt += 4 + len(str(message.get("content", ""))) // CHARS_A_TOKEN
            cached = prompt if self.caches and self.expiries.get(start, 0) > now else cached
            self.expiries[start] = now + 300
        limit = body.get("max_completion_tokens", 131_072)
        output = limit if self.wordy else min(limit, 20)
        uncached = (prompt - cached) * 2 / 1e6
        self.billed.append(Billed(body, uncached, uncached + cached * 0.2 / 1e6, output / 1e5))
        used = usage(prompt, cached, output)
        self.thinking()
        if self.searches and output < limit:
            self.searches -= 1
            return Say("", calls=(call("look", {}),), usage=used)
        return Say(usage=used, finish="length" if output == limit else "")

    @property
    def total(self):
        return sum(request.input + request.output for request in self.billed)
