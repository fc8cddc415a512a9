"""The same work at ten times the size, which must cost no more than ten times as much."""

import time
from functools import partial
from statistics import median

from benchmarks.bench import report
from benchmarks.programs import US, ours
from benchmarks.replies import flood_reply, measure_paced, paced_replies, time_flood
from benchmarks.server import serving
from benchmarks.sessions import measure_library
from benchmarks.starting import resume_of
from kimi_tui.core.messages import Message, Node
from kimi_tui.store.library import Library


def _save(data):
    """The one figure taken inside the process: a synced append is too short to see outside."""
    library = Library(data / "kimi-tui")
    session, times = library.open(library.last_used()), []
    for number in range(50):
        node = Node(f"{time.time()}{number}", session.tree.head, 1, Message("user", "x" * 4000))
        start = time.perf_counter()
        session.write(node, sync=True)
        times.append(time.perf_counter() - start)
    session.close()
    return median(times)


def _flood(bench, url):
    with ours(bench.scratch(), url=url) as program:
        return time_flood(program, timeout=600)


def tenfold(bench):
    longest = bench.chat(10_000)
    resumes = bench.medians(
        one=partial(resume_of, bench.chat(1000)), ten=partial(resume_of, longest)
    )
    with serving(flood_reply(1)) as one, serving(flood_reply(10)) as ten:
        floods = bench.medians(one=partial(_flood, bench, one), ten=partial(_flood, bench, ten))
    for work, got in (("resume", resumes), ("the reply sent at once", floods)):
        for figure, unit in (("time", "s"), ("memory", "MB")):
            row = f"{work} at ten times, {figure}"
            report(row, unit, got["ten", figure], "at one", got["one", figure])
    small, large = paced_replies(1), paced_replies(10)
    for name in small:
        one, ten = (measure_paced(bench, replies[name])[US, "cpu"] for replies in (small, large))
        report(f"CPU after ten times {name}", "%", ten, "at one", one)
    report("saving a message at 10M tokens", "ms", _save(longest), "one turn", _save(bench.chat(1)))


def tenfold_sessions(bench):
    one, ten = measure_library(bench, 5000), measure_library(bench, 50_000)
    for work, figure in (("the picker", ("picker", "open")), ("a search", ("search", "a few"))):
        report(f"{work} on 50,000 sessions", "s", ten[figure], "on 5,000", one[figure])
