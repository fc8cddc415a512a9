"""Starting: with nothing, and with a million tokens to resume."""

from functools import partial
from statistics import median

from benchmarks.bench import report, report_with_peers
from benchmarks.process import Program, timed
from benchmarks.programs import US, empty, environment, ours
from benchmarks.server import Reply, serving
from benchmarks.stores import LAST_WORD
from tests.support.home import COMMAND


def _empty_launch():
    with empty() as program:
        return program.launch()


def _chinese_launch(bench):
    with Program(COMMAND, env=environment(bench.scratch(), language="zh_CN")) as program:
        return program.launch()


def _idle_key(program):
    program.launch()
    program.pause(1.5)
    return {"key": median(program.keys(30))}


def launch(bench):
    with serving(Reply("Hm.", "Short.")) as url:
        launches = bench.beside_peers(lambda program: {"launch": program.launch()}, url)
        ask = partial(timed, COMMAND, "ask", "hi", env=environment(bench.scratch(), url))
        chinese = partial(_chinese_launch, bench)
        got = bench.medians(2, **launches, chinese=chinese, empty=_empty_launch, ask=ask)
        keys = bench.medians(**bench.beside_peers(_idle_key, url))
    work = "launch until a typed letter shows"
    report(work, "s", got[US, "launch"], "empty app", got["empty"])
    report("the same in Chinese", "s", got["chinese"], "empty app", got["empty"])
    report_with_peers(work, "s", got, "launch")
    report_with_peers("a key, idle", "ms", keys, "key")
    report("`ask`, a short reply", "s", got["ask"], "empty app's launch", got["empty"])


def resume_of(data):
    with ours(data, "-c") as program:
        seconds = program.wait_for(LAST_WORD, since=0) - program.started
        program.pause(1.5)
        return {"time": seconds, "memory": program.peak_megabytes()}


def resume(bench):
    got = bench.medians(resume=partial(resume_of, bench.chat(1000)), launch=bench.our_launch)
    report("resume 1,000 turns, 1M tokens", "s", got["resume", "time"], "our launch", got["launch"])
    report("and its peak memory", "MB", got["resume", "memory"], "empty app", bench.empty_app["MB"])
