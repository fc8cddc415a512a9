"""Finding one among thousands of stored chats."""

import os
import time
from functools import partial

from benchmarks import stores
from benchmarks.bench import report
from benchmarks.process import timed
from benchmarks.programs import environment, ours
from tests.support.home import COMMAND

_QUERIES = {"a few": "question 4321?", "most": "Cache prefix"}


def _picker(data):
    with ours(data) as program:
        program.launch()
        program.pause(1)
        opened = program.answer_time("\x12", "Question")
        program.pause(0.5)
        assert program.text  # catches the screen up outside the timed part
        start = time.monotonic()
        program.type(f"\x1b[200~{_QUERIES['a few']}\x1b[201~")
        return {"open": opened, "search": program.shown_at("found") - start}


def measure_library(bench, count):
    data = bench.scratch()
    stores.write_many(data, count)
    listing = partial(timed, COMMAND, "sessions", env=environment(data))
    listing()
    listing(_QUERIES["a few"])  # the first search builds the index
    grep = partial(timed, "grep", "-ri", check=False)  # no match is exit code 1
    folder = data / "kimi-tui" / "sessions"
    os.sync()  # or the kernel is still writing them out during the measurements
    # Equal times are hard to tell apart from noise, so the launches get more runs.
    launches = bench.medians(3, full=partial(bench.our_launch, data), none=bench.our_launch)
    return launches | bench.medians(
        picker=partial(_picker, data),
        search=lambda: {kind: listing(query) for kind, query in _QUERIES.items()},
        grep=lambda: {kind: grep(query, folder) for kind, query in _QUERIES.items()},
    )


def sessions(bench):
    got = measure_library(bench, 5000)
    report("the picker on 5,000 sessions", "s", got["picker", "open"], "our launch", got["none"])
    report("a search in it", "s", got["picker", "search"], "`grep -ri`", got["grep", "a few"])
    for kind in _QUERIES:
        work = f"`sessions QUERY`, a phrase in {kind} of them"
        report(work, "s", got["search", kind], "`grep -ri`", got["grep", kind])
    report("launch with them", "s", got["full"], "with none", got["none"])
