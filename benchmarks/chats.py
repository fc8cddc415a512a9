"""Several chats receiving at once, with one of them shown."""

from functools import partial
from statistics import median

from benchmarks import texts
from benchmarks.bench import report
from benchmarks.process import NotMeasured
from benchmarks.programs import ours
from benchmarks.replies import PACED_WORD
from benchmarks.server import Reply, Traffic, serving

_RATE = 60
_LOAD_SECONDS = 3
_NEW_CHAT, _NEXT_CHAT, _PANEL = "\x0e", "\x0f", "\x14"


def _start_chats(program, count):
    """Returns the letter that each chat has as its draft, which tells when that chat is shown."""
    program.launch()
    program.pause(1)
    drafts = []
    for number in range(count):
        if number:
            program.type(_NEW_CHAT)
            program.pause(0.2)
        program.type(f"chat {number}\r")
        program.wait_for(PACED_WORD, 10)
        drafts.append(next(program.letters))
        program.answer_time(drafts[-1], drafts[-1])
    return drafts


def _measure(bench, url, traffic, count):
    with ours(bench.scratch(), url=url) as program:
        drafts = _start_chats(program, count)
        program.pause(0.5)
        figures = {"cpu": program.cpu(_LOAD_SECONDS)}
        if count > 1:
            switches, toggles = [], []
            for draft in drafts:  # from the last chat, the next is the first
                switches.append(program.answer_time(_NEXT_CHAT, draft))
                program.pause(0.15)
            for _ in range(4):
                program.type(_PANEL)
                program.pause(0.15)
                toggles.append(program.answer_time(_PANEL, "Reasoning"))
                program.pause(0.15)
            figures |= {"switch": median(switches), "toggle": median(toggles)}
            figures["key"] = median(program.keys(30))
        if (running := traffic.running.value) != count:
            raise NotMeasured(f"{running} replies were running instead of {count}")
        return figures


def chats(bench):
    start = f"{texts.markdown(600, seed=5)}\n\n{PACED_WORD}\n\n"
    reply, traffic = Reply("Hm.", start, texts.markdown(60 * _RATE), _RATE), Traffic()
    with serving(reply, traffic) as url:
        measure = partial(_measure, bench, url, traffic)
        got = bench.medians(one=partial(measure, 1), eight=partial(measure, 8))
    work = f"CPU for eight chats at {_RATE} tokens a second, one shown"
    report(work, "%", got["eight", "cpu"], "one chat", got["one", "cpu"])
    idle = bench.empty_app["key"]
    report("a key meanwhile, median", "ms", got["eight", "key"], "empty app, idle", idle)
    toggle = got["eight", "toggle"]
    report("switching to the next", "ms", got["eight", "switch"], "a panel toggle", toggle)
