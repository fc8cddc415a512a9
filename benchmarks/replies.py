"""Receiving one reply: all at once, at a model's pace, and over a slow link."""

import time
from functools import partial
from statistics import median

from benchmarks import texts
from benchmarks.bench import report, report_with_peers
from benchmarks.process import NotMeasured, OverSlowLink, TooSlow, percentile_95
from benchmarks.programs import US, ours
from benchmarks.server import RATE, Reply, Traffic, serving
from benchmarks.stores import LAST_WORD

LOAD_SECONDS = 10
PACED_WORD = "PACED"
_PACED_TOKENS = 19 * RATE
_PATIENCE = 30  # seconds


def flood_reply(scale=1):
    return Reply(texts.prose(99_000 * scale), texts.markdown(32_000 * scale) + f"\n\n{LAST_WORD}")


def time_flood(program, timeout):
    sent = program.send_first_prompt()
    seconds = program.wait_for(LAST_WORD, timeout) - sent
    return {"time": seconds, "memory": program.peak_megabytes()}


def flood(bench):
    too_slow = set()

    def within_patience(name, measure):
        """One that has run out of time is not waited for again."""
        if name not in too_slow:
            try:
                return measure()
            except TooSlow:
                too_slow.add(name)
        return {}

    with serving(flood_reply()) as url:
        measures = bench.beside_peers(partial(time_flood, timeout=_PATIENCE), url)
        got = bench.medians(**{n: partial(within_patience, n, m) for n, m in measures.items()})
    for name in too_slow:
        got[name, "time"] = f"over {_PATIENCE} s"
    report_with_peers("99k tokens of reasoning and 32k of Markdown at once", "s", got, "time")


def paced_replies(scale=1):
    """By shape, a reply whose long start comes at once. PACED_WORD marks the end of that."""
    replies = {}
    for name, (burst, paced) in texts.shapes(scale, _PACED_TOKENS).items():
        if name == texts.MATHS:  # not inside a formula
            cut = paced.index(" So ") + 1
        else:
            cut = paced.index("，" if "，" in paced else " ") + 1
        replies[name] = Reply("Hm.", f"{burst}{paced[:cut]}{PACED_WORD} ", paced[cut:])
    return replies


def _load(program, traffic):
    program.send_first_prompt()
    program.wait_for(PACED_WORD, 120)
    program.pause(0.3)
    load = program.load(LOAD_SECONDS)
    if not traffic.running.value:
        raise NotMeasured("the reply ended before the program had caught up with its start")
    return load


def _our_load_and_keys(bench, url, traffic):
    with ours(bench.scratch(), url=url) as program:
        load, keys = _load(program, traffic), program.keys(40)
        return load | {"key": median(keys), "slow key": percentile_95(keys)}


def measure_paced(bench, reply, with_peers=False):
    traffic = Traffic()
    with serving(reply, traffic) as url:
        # A peer may hold keys back until the reply's end, so keys are compared with the empty app.
        peers = bench.beside_peers(partial(_load, traffic=traffic), url) if with_peers else {}
        return bench.medians(**peers | {US: partial(_our_load_and_keys, bench, url, traffic)})


def _report_keys(bench, got):
    idle = bench.empty_app["key"]
    report("a key meanwhile, median", "ms", got[US, "key"], "empty app, idle", idle)
    report("and its 95th percentile", "ms", got[US, "slow key"])


def streaming(bench):
    replies = paced_replies()
    for name in (texts.MARKDOWN, texts.MATHS):
        got = measure_paced(bench, replies[name], with_peers=True)
        report_with_peers(f"CPU at {RATE} tokens a second after {name}", "%", got, "cpu")
        report_with_peers("bytes to the terminal meanwhile", "KB/s", got, "bytes")
        _report_keys(bench, got)


def shapes(bench):
    """No shape of reply may cost much more than ordinary Markdown."""
    replies = paced_replies()
    del replies[texts.MATHS]
    usual = measure_paced(bench, replies.pop(texts.MARKDOWN))
    for name, reply in replies.items():
        got, work = measure_paced(bench, reply), f"CPU at {RATE} tokens a second after {name}"
        report(work, "%", got[US, "cpu"], "after Markdown", usual[US, "cpu"])
        report("bytes meanwhile", "KB/s", got[US, "bytes"], "after Markdown", usual[US, "bytes"])
        _report_keys(bench, got)


def _over_link(program, traffic, typing):
    program.send_first_prompt()
    program.wait_for(PACED_WORD)
    start, began, keys = len(program.output), time.monotonic(), []
    while typing and traffic.running.value:
        keys += program.keys(1, gap=0.1)
    shown = program.wait_for(LAST_WORD, since=start)
    if not typing:
        rate = (len(program.output) - start) / 1000 / (shown - began)
        # The last word is sent a moment before the end, so a quick screen could come out below 0.
        program.until(lambda: not traffic.running.value)
        return {"lag": max(0, shown - traffic.last_ended_at.value), "bytes": rate}
    if not keys:
        raise NotMeasured("the reply had ended before its start showed")
    return {"key": median(keys)}


def link(bench):
    """The reasoning fills the panel, which makes scrolling the reply beside it dearest."""
    paced = f"{texts.markdown(3 * RATE)}\n\n{LAST_WORD}"
    reply = Reply(texts.prose(500), f"{texts.markdown(600, seed=5)}\n\n{PACED_WORD}\n\n", paced)
    traffic = Traffic()

    def our_keys(answers):
        with ours(bench.scratch(), url=url, kind=OverSlowLink, answers=answers) as program:
            return _over_link(program, traffic, typing=True)

    with serving(reply, traffic) as url:
        lag = partial(_over_link, traffic=traffic, typing=False)
        got = bench.medians(
            **bench.beside_peers(lag, url, kind=OverSlowLink),
            keys=partial(our_keys, answers=True),
            mute=partial(our_keys, answers=False),
        )
    report(f"a key at {RATE} tokens a second over 256 kbit/s, median", "ms", got["keys", "key"])
    report("and if the terminal answers no status request", "ms", got["mute", "key"])
    report_with_peers("from the reply's end until it is whole on that screen", "ms", got, "lag")
    report_with_peers("bytes over that link meanwhile", "KB/s", got, "bytes")
