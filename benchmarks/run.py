"""Runs the measurements, and prints each beside its baseline as a Markdown table."""

import argparse
import compileall
import os
import tempfile
import time
from collections import defaultdict
from functools import cached_property, partial
from pathlib import Path
from statistics import median

from benchmarks import programs, stores, texts
from benchmarks.programs import empty, environment, ours, peer, percentile_95, timed
from benchmarks.server import RATE, Reply, serving
from benchmarks.stores import LAST_WORD
from kimi_tui.core.messages import Message, Node
from kimi_tui.store.library import Library
from tests.support.home import COMMAND, ROOT

_UNITS = {"s": "{:.2f} s", "ms": "{:.1f} ms", "%": "{:.1f}%", "MB": "{:.0f} MB"}
_CPU_SECONDS = 3
_QUERIES = {
    "a few": "question 4321?",
    "most": "Cache prefix",
    # The worst cases: grep has little to do, while we read every text, or cut 5,000 snippets.
    "none": "e ?",
    "all": "?",
}


def report(work, unit, value, against="", base=None, limit=None):
    def shown(number):
        return _UNITS[unit].format(number * 1000 if unit == "ms" else number)

    cells = [work, shown(value), f"{against} {shown(base) if base else '(not installed)'}", "", ""]
    if base:
        verdict = "met" if value / base <= limit else "**missed**"
        cells[3:] = f"{value / base:.2f}", f"{limit:g}, {verdict}"
    print("| " + " | ".join(cells) + " |", flush=True)


class Bench:
    def __init__(self, folder, runs):
        self._folder, self._runs = folder, runs

    def scratch(self):
        return Path(tempfile.mkdtemp(dir=self._folder))

    def medians(self, times=1, /, **measures):
        """The measures take turns, so that a slow spell of the machine falls on all alike."""
        samples = defaultdict(list)
        for _ in range(self._runs * times):
            for name, measure in measures.items():
                result = measure()
                parts = result if isinstance(result, dict) else {None: result}
                for part, value in parts.items():
                    samples[name if part is None else (name, part)].append(value)
        return {name: median(values) for name, values in samples.items()}

    @staticmethod
    def launch_of(start):
        with start() as program:
            return program.launch()

    def our_launch(self):
        return self.launch_of(partial(ours, self.scratch()))

    @cached_property
    def baseline(self):
        def measure():
            with empty() as program:
                program.launch()
                program.pause(0.5)
                return {"key": median(program.keys(40)), "memory": program.peak_megabytes()}

        return {part: value for (_, part), value in self.medians(empty=measure).items()}

    def launch(self):
        with serving(Reply("Hm.", "Short.")) as url:
            ask = partial(timed, COMMAND, "ask", "hi", env=environment(self.scratch(), url))
            got = self.medians(ours=self.our_launch, empty=partial(self.launch_of, empty), ask=ask)
        report(
            "launch until a typed letter shows", "s", got["ours"], "empty app", got["empty"], 1.5
        )
        report("`ask`, a short reply", "s", got["ask"], "empty app's launch", got["empty"], 1)

    @staticmethod
    def _send(program):
        program.launch()
        program.pause(1)
        program.type("\r")
        return time.perf_counter()

    def _flood(self, start):
        with start() as program:
            sent = self._send(program)
            seconds = program.wait_for(LAST_WORD, 600) - sent
            return {"time": seconds, "memory": program.peak_megabytes()}

    def _floods(self, scale, with_peer):
        reply = Reply(
            texts.prose(99_000 * scale), texts.markdown(32_000 * scale) + f"\n\n{LAST_WORD}"
        )
        with serving(reply) as url:
            starts = {"ours": lambda: ours(self.scratch(), url=url)}
            if with_peer and peer("aichat"):
                starts["aichat"] = lambda: programs.aichat(self.scratch(), url)
            return self.medians(**{name: partial(self._flood, s) for name, s in starts.items()})

    def flood(self):
        got = self._floods(1, with_peer=True)
        work = "99k tokens of reasoning and 32k of Markdown at once"
        report(work, "s", got["ours", "time"], "aichat", got.get(("aichat", "time")), 1)

    def _streaming(self, start):
        with start() as program:
            self._send(program)
            program.wait_for("PACED", 300)
            program.pause(0.3)
            cpu, delays = program.cpu(_CPU_SECONDS), program.keys(40)
            return {"cpu": cpu, "key": median(delays), "slow": percentile_95(delays)}

    def _our_paced(self, shape):
        burst, paced = shape
        cut = paced.index("，" if "，" in paced else " ") + 1
        with serving(Reply("Hm.", burst + paced[:cut] + "PACED ", paced[cut:])) as url:
            return self.medians(it=lambda: self._streaming(partial(ours, self.scratch(), url=url)))

    def _oterm_cpu(self):
        """It cannot take 6k tokens at once in good time, so it gets them at the same pace."""
        reply = Reply("Hm.", "", texts.markdown(9000))
        with serving(reply) as url, programs.oterm(self.scratch(), url) as program:
            self._send(program)
            program.pause(6000 / RATE)
            return program.cpu(_CPU_SECONDS)

    def streaming(self):
        shapes = texts.shapes(1, 10 * RATE)
        oterm = self.medians(it=self._oterm_cpu)["it"] if peer("oterm") else None
        for name, shape in shapes.items():
            got, key = self._our_paced(shape), self.baseline["key"]
            report(
                f"CPU at {RATE} tokens a second after {name}",
                "%",
                got["it", "cpu"],
                "oterm",
                oterm,
                0.25,
            )
            report("key to screen meanwhile, median", "ms", got["it", "key"], "empty app", key, 2)
            report("and its 95th percentile", "ms", got["it", "slow"], "empty app", key, 4)

    def _chat(self, turns):
        data = self.scratch()
        stores.write_chat(data, turns)
        return data

    def _resume(self, data):
        with ours(data, "-c") as program:
            seconds = program.wait_for(LAST_WORD, since=0) - program.started
            program.pause(1.5)
            return {"time": seconds, "memory": program.peak_megabytes()}

    def resume(self):
        got = self.medians(resume=partial(self._resume, self._chat(1000)), launch=self.our_launch)
        work, memory = "resume 1,000 turns, 1M tokens", self.baseline["memory"]
        report(work, "s", got["resume", "time"], "our launch", got["launch"], 1.5)
        report("and its peak memory", "MB", got["resume", "memory"], "empty app", memory, 3)

    def _moves(self, data):
        (data / "kimi-tui" / "state.toml").unlink(missing_ok=True)
        with ours(data, "-c") as program:
            program.launch()
            program.pause(1.5)

            def pressing(keys):
                return program.settle(lambda: program.type(keys))

            moves = {"typing": median(program.keys(15))}
            pressing("\x15")
            moves["a page of scrolling"] = pressing("\x1b[5~")
            pressing("\x1b[1;5F")
            moves["a jump to the top"] = pressing("\x1b[1;5H")
            moves["a resize"] = program.settle(lambda: program.resize(110, 38))
            pressing("/theme light")
            moves["a theme change"] = pressing("\r")
            moves["a panel toggle"] = pressing("\x14")
            return moves

    def moving(self):
        chats = {"long": self._chat(1000), "short": self._chat(1)}
        got = self.medians(**{name: partial(self._moves, data) for name, data in chats.items()})
        for move in (move for name, move in got if name == "long"):
            report(
                f"{move} at 1M tokens", "ms", got["long", move], "one turn", got["short", move], 2
            )

    def _sending(self, data, url):
        with ours(data, "-c", url=url) as program:
            self._send(program)
            return max(program.keys(40, gap=0.01))

    def sending(self):
        with serving(Reply("Hm.", "", texts.prose(60))) as url:
            got = self.medians(it=lambda: self._sending(self._chat(1000), url))
        report(
            "slowest key while sending from 1M tokens", "ms", got["it"], "a visible stall", 0.1, 1
        )

    def idle(self):
        with ours(self._chat(1000), "-c") as program:
            program.sees("warm")
            program.pause(2)
            report("idle CPU, the countdown running", "%", program.cpu(20), "limit", 1, 1)

    def _picker(self, data):
        with ours(data) as program:
            program.launch()
            program.pause(1)
            start = time.perf_counter()
            program.type("\x12")
            opened = program.wait_for("Question") - start
            program.pause(0.5)
            start = time.perf_counter()
            program.type(f"\x1b[200~{_QUERIES['a few']}\x1b[201~")
            return {"open": opened, "search": program.wait_for("found") - start}

    def _library(self, count):
        data = self.scratch()
        stores.write_many(data, count)
        listing = partial(timed, COMMAND, "sessions", env=environment(data))
        listing()
        grep = partial(timed, "grep", "-ri", check=False)  # no match is exit code 1
        folder = data / "kimi-tui" / "sessions"
        os.sync()  # or the kernel is still writing them out during the measurements
        full = partial(self.launch_of, partial(ours, data))
        # Equal times are hard to tell apart from noise, so the launches get more runs.
        return self.medians(4, full=full, none=self.our_launch) | self.medians(
            picker=partial(self._picker, data),
            search=lambda: {kind: listing(query) for kind, query in _QUERIES.items()},
            grep=lambda: {kind: grep(query, folder) for kind, query in _QUERIES.items()},
        )

    def sessions(self):
        got = self._library(5000)
        report(
            "the picker on 5,000 sessions", "s", got["picker", "open"], "our launch", got["none"], 1
        )
        report(
            "a search in it", "s", got["picker", "search"], "`grep -ri`", got["grep", "a few"], 3
        )
        for kind in _QUERIES:
            work = f"`sessions QUERY`, a phrase in {kind} of them"
            report(work, "s", got["search", kind], "`grep -ri`", got["grep", kind], 3)
        report("launch with them (5% is noise)", "s", got["full"], "with none", got["none"], 1.05)

    def _save(self, data):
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

    def tenfold(self):
        chats = {1: self._chat(1000), 10: self._chat(10_000)}
        resumes = {n: self.medians(ours=partial(self._resume, data)) for n, data in chats.items()}
        floods = {n: self._floods(n, with_peer=False) for n in chats}
        for work, got in (("resume", resumes), ("the reply sent at once", floods)):
            for part, unit in (("time", "s"), ("memory", "MB")):
                key = "ours", part
                report(
                    f"{work} at ten times, {part}", unit, got[10][key], "at one", got[1][key], 10
                )
        small, large = (texts.shapes(n, 10 * RATE) for n in (1, 10))
        for name in small:
            one, ten = (self._our_paced(shapes[name])["it", "cpu"] for shapes in (small, large))
            report(f"CPU after ten times {name}", "%", ten, "at one", one, 1.5)
        short, long = self._save(self._chat(1)), self._save(chats[10])
        report("saving a message at 10M tokens", "ms", long, "one turn", short, 2)

    def tenfold_sessions(self):
        one, ten = self._library(5000), self._library(50_000)
        for work, part in (("the picker", ("picker", "open")), ("a search", ("search", "a few"))):
            report(f"{work} on 50,000 sessions", "s", ten[part], "on 5,000", one[part], 10)


PARTS = ("launch", "flood", "streaming", "resume", "moving", "sending", "idle", "sessions")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"of {', '.join(PARTS)}; tenfold, tenfold_sessions"
    )
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    compileall.compile_dir(ROOT / "kimi_tui", quiet=1)  # as an install does
    print("| Work | kimi-tui | Against | Ratio | Target |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder, args.runs)
        for part in args.parts or PARTS:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
