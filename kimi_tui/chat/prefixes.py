"""The prefixes of the requests that any chat on this machine has sent lately.

A provider's cache is shared by all of a user's chats, so each of these prefixes is likely to be
cached. Only digests are kept, and only for as long as the cache lives.
"""

import contextlib
import hashlib
import math
import time
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from kimi_tui.core.attachments import Attachment
from kimi_tui.core.catalog import TTL_SECONDS
from kimi_tui.core.files import write_private
from kimi_tui.core.messages import Node, Prefix

# Only a long request's first and last steps are kept: other chats either share its very start or
# are forks from near its end.
_FIRST_KEPT, _LAST_KEPT = 50, 50


class Use(Struct, frozen=True):
    """When a cache entry was last read or written, by the clock and by the machine's uptime."""

    time: float
    uptime: float
    ttl: str

    @classmethod
    def now(cls, ttl: str) -> "Use":
        return cls(time.time(), time.monotonic(), ttl)

    def seconds_left(self) -> float:
        """Seconds until the entry expires.

        The clock can be set back and the uptime stops during sleep, so the greater age is used.
        """
        by_uptime = time.monotonic() - self.uptime if self.uptime else -math.inf
        age = max(time.time() - self.time, by_uptime)
        return max(0, TTL_SECONDS.get(self.ttl, 0) - age) if age >= 0 else 0


class Step(NamedTuple):
    """A point where two requests can diverge: after a message, or after a file at its start."""

    digest: str
    node: Node | None = None
    attachment: Attachment | None = None


def _digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, enc_hook=str)).hexdigest()[:20]


def leading_attachments(node: Node) -> list[Attachment]:
    """The attachments that come before a prompt's text in the request, in that order."""
    files = (a for a in node.kept_attachments if a.kind != "paste" and node.role == "user")
    return sorted(files, key=lambda attachment: attachment.kind != "image")


def steps(host: str, prefix: Prefix, nodes: Iterable[Node]) -> Iterator[Step]:
    """Yield a request's steps, each with a digest of everything up to it.

    The first step stands for the tools and the system prompt.
    """
    digest = _digest(host, prefix)
    yield Step(digest)
    for node in nodes:
        for attachment in leading_attachments(node):
            digest = _digest(digest, attachment.name, attachment.sha256, *attachment.stopped_files)
            yield Step(digest, node, attachment)
        if node.role == "user":
            pastes = [a.sha256 for a in node.attachments if a.kind == "paste"]
            digest = _digest(digest, node.message.content + node.note, pastes)
        else:
            digest = _digest(digest, node.id)  # only a copy has the same text, and it keeps the id
        yield Step(digest, node)


class SentPrefixes:
    """When each prefix was last sent, kept in a file that all processes share.

    It only improves forecasts, so errors in reading or writing the file are ignored.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self.renewing: dict[object, list[Step]] = {}  # renewals that are on their way

    @cached_property
    def _uses(self) -> dict[str, Use]:
        return self._read()

    def _read(self) -> dict[str, Use]:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=dict[str, Use])
        except (OSError, ValueError):
            return {}

    def last_use(self, step: Step) -> Use | None:
        """The last use of the prefix up to this step, or None if it should no longer be cached."""
        use = self._uses.get(step.digest)
        return use if use and use.seconds_left() else None

    def reload(self) -> None:
        """Take in what other windows and commands have sent."""
        self._merge(self._read())

    def _merge(self, uses: dict[str, Use]) -> None:
        for digest, use in uses.items():
            known = self._uses.get(digest)
            if known is None or known.seconds_left() < use.seconds_left():
                self._uses[digest] = use

    def remember(self, sent: list[Step], use: Use) -> None:
        self.reload()
        self._merge({step.digest: use for step in (*sent[:_FIRST_KEPT], *sent[-_LAST_KEPT:])})
        self._uses = {digest: use for digest, use in self._uses.items() if use.seconds_left()}
        with contextlib.suppress(OSError):
            write_private(self._path, msgspec.json.encode(self._uses), sync=False)
