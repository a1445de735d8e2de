"""The rows that are measured on Mixxx, playing."""
import contextlib
import ctypes
import re
import time
from pathlib import Path
from statistics import median, quantiles
from types import SimpleNamespace

from contenders import Cbtrace
from helpers import ROOT
from helpers.apps import App
from results import Result, estimate

PAIRS_PER_REPEAT = 60


def schedstat(*tasks):
    """Their nanoseconds on a CPU, and how often they got one."""
    rows = [list(map(int, (task / "schedstat").read_text().split())) for task in tasks]
    return sum(row[0] for row in rows), sum(row[2] for row in rows)


def usage(seconds, *tasks):
    """The growth of their schedstat."""
    before = schedstat(*tasks)
    time.sleep(seconds)
    return [now - then for now, then in zip(schedstat(*tasks), before)]


def megabytes(pid):
    """Resident memory plus BPF maps; those that are mapped count once."""
    areas = re.findall(r"^\w+-\w+ (.*)\n(?:.*\n)*?Rss: +(\d+)",
                       Path(f"/proc/{pid}/smaps").read_text(), re.MULTILINE)
    size, maps = sum(int(kb) << 10 for name, kb in areas if "bpf-map" not in name), {}
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(OSError):
            fields = dict(re.findall(r"(\w+):\s*(\d+)", path.read_text()))
            if "map_id" in fields:
                maps[fields["map_id"]] = int(fields["memlock"])
    return (size + sum(maps.values())) / 1e6


@contextlib.contextmanager
def switchable_trace(pid, option):
    """Gives a function that turns a trace of PID on or off. Only the library can."""
    library = ctypes.CDLL(max((ROOT / "build").glob("libcbtrace.so.*")))
    library.cbt_options_new.restype = library.cbt_trace_start.restype = ctypes.c_void_p
    options = ctypes.c_void_p(library.cbt_options_new())
    library.cbt_options_set(options, *option, None)
    trace = ctypes.c_void_p(library.cbt_trace_start(options, pid, 0, None))
    library.cbt_options_free(options)
    assert trace, "the trace did not start"
    try:
        yield lambda on: (library.cbt_trace_resume if on else library.cbt_trace_pause)(trace)
    finally:
        library.cbt_trace_free(trace)


def added_per_wake_up(pid, task, pairs, option):
    """A cycle's own time drifts by more than we add, so on and off alternate quickly."""
    times = []
    with switchable_trace(pid, option) as switch:
        time.sleep(2)
        for on in [True, False] * pairs:
            switch(on)
            time.sleep(0.01)
            ns, wake_ups = usage(0.06, task)
            times.append(ns / max(wake_ups, 1))
    return [on - off for on, off in zip(times[::2], times[1::2])]


def share_of_period(what, costs, period, limit):
    low, _, high = quantiles(costs)
    doubt = 1.57 * (high - low) / len(costs) ** 0.5  # the median's 95% interval
    return Result(what, f"{median(costs) / 1000:.1f} ± {doubt / 1000:.1f} µs a cycle",
                  100 * median(costs) / period, "% of the period", limit)


def mixxx(repeats):
    cbtrace = Cbtrace("-c", "cycle")
    with App("mixxx") as script:
        player = SimpleNamespace(pid=script.pid_of("PID"))
        with cbtrace.tracing(player):
            time.sleep(10)
            early = megabytes(cbtrace.process.pid)
            own_ns, _ = usage(20, *Path(f"/proc/{cbtrace.process.pid}/task").iterdir())
            late = megabytes(cbtrace.process.pid)
        audio = Path(f"/proc/{player.pid}/task/{cbtrace.report['threads'][0]['tid']}")
        costs, passive_costs = (
            added_per_wake_up(player.pid, audio, PAIRS_PER_REPEAT * repeats, option)
            for option in [(b"callback", b"cycle"), (b"passive", None)])
    period = cbtrace.report["roots"][0]["period_ns"]
    assert cbtrace.calls > 0.9 * cbtrace.report["elapsed_ns"] / period
    yield share_of_period("Mixxx: audio thread", costs, period, 0.35)
    yield share_of_period("Mixxx: with --passive", passive_costs, period, 0.15)
    yield estimate("Mixxx", cbtrace, median(costs), 1.5)
    yield Result("Mixxx: cbtrace itself", f"{own_ns / 1e6:.0f} ms in 20 s", 100 * own_ns / 20e9,
                 "% of a core", 1)
    yield Result("Mixxx: memory", "process and maps", late, "MB", 64)
    yield Result("Mixxx: memory growth", "from 10 s to 30 s", late - early, "MB", 1)
