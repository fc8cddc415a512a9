"""What every part needs: folders, repeated runs, and the table's rows."""

import sys
import tempfile
from collections import defaultdict
from functools import cached_property, partial
from numbers import Real
from pathlib import Path
from statistics import median

from benchmarks import stores
from benchmarks.process import NotMeasured
from benchmarks.programs import PEERS, US, chat_programs, empty, ours

HEADING = "| Work | kimi-tui | Against | Ratio |\n| --- | --- | --- | --- |"
_UNITS = {"s": "{:.2f} s", "ms": "{:.1f} ms", "%": "{:.1f}%", "MB": "{:.0f} MB"}
_UNITS["KB/s"] = "{:.1f} KB/s"


def report(work, unit, value, against="", base=None):
    """Times are given in seconds, whatever the unit. In place of a figure may be words, or None."""

    def shown(number):
        if not isinstance(number, Real):
            return number or "not measured"
        return _UNITS[unit].format(number * 1000 if unit == "ms" else number)

    both = isinstance(value, Real) and isinstance(base, Real)
    ratio = f"{value / base:.2f}" if both and base else ""
    beside = f"{against} {shown(base)}" if against else ""
    print(f"| {work} | {shown(value)} | {beside} | {ratio} |", flush=True)


def report_with_peers(work, unit, got, figure):
    for peer in PEERS:
        report(work, unit, got[US, figure], peer, got[peer, figure])


class Bench:
    """`faults` lists the measurements that failed."""

    def __init__(self, folder, runs):
        self.faults = []
        self._folder, self._runs = folder, runs

    def scratch(self):
        return Path(tempfile.mkdtemp(dir=self._folder))

    def chat(self, turns):
        """A data folder with one chat of about 1,000 tokens a turn."""
        data = self.scratch()
        stores.write_chat(data, turns)
        return data

    def medians(self, times=1, /, **measures):
        """A measure gives a figure, found under its name, or a dict, found under (name, key).

        The measures take turns, so that a slow spell of the machine falls on all alike. One that
        fails is not run again, and its figures are None.
        """
        samples, failed = defaultdict(list), set()
        for _ in range(self._runs * times):
            for name, measure in measures.items():
                if name in failed:
                    continue
                try:
                    result = measure()
                except NotMeasured as fault:
                    failed.add(name)
                    self.faults.append(name)
                    print(f"{name}: {fault}", file=sys.stderr)
                    continue
                for key, value in (result if isinstance(result, dict) else {None: result}).items():
                    samples[name, key].append(value)
        got = defaultdict(lambda: None)
        for (name, key), values in samples.items():
            if name not in failed:
                got[name if key is None else (name, key)] = median(values)
        return got

    def beside_peers(self, measure, url, **options):
        """For `medians`: the same measure of ours and of each installed peer, newly started."""

        def run(start):
            with start(self.scratch(), url, **options) as program:
                return measure(program)

        return {name: partial(run, start) for name, start in chat_programs().items()}

    def our_launch(self, data=None):
        with ours(data or self.scratch()) as program:
            return program.launch()

    @cached_property
    def empty_app(self):
        """Its median and slowest key while it has nothing else to do, and its memory."""

        def measure():
            with empty() as program:
                program.launch()
                program.pause(0.5)
                keys = program.keys(40)
                return {"key": median(keys), "slowest": max(keys), "MB": program.peak_megabytes()}

        got = self.medians(empty=measure)
        return {figure: got["empty", figure] for figure in ("key", "slowest", "MB")}
