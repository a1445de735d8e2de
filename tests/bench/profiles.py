"""Where the time goes in the cases that miss their goals. Each prints a Markdown table."""
import collections
import contextlib
import json
import re
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

from contenders import Cbtrace
from helpers import CBTRACE, Process
from helpers.apps import App
from mixxx import usage
from rows import SCALES, WARM_UP_ROUNDS, workload

ROUNDS = 20
BPF_STATISTICS = Path("/proc/sys/kernel/bpf_stats_enabled")
HELPERS = re.compile(r"bpf_(probe_read|ktime|get_|task_|loop)|ktime_get|htab_|nofault|lookup_"
                     r"|_copy_from_user|rep_movs|check_object|check_heap|check_stack")


def table(title, unit, parts):
    print(f"\n| {title} | {unit} |\n|---|---|")
    for name, value in parts.items():
        print(f"| {name} | {value:.0f} |", flush=True)


@contextlib.contextmanager
def warmed_up(args, spec):
    cbtrace = Cbtrace("-c", spec)
    with workload(*args) as target, cbtrace.tracing(target):
        run(target, WARM_UP_ROUNDS)
        yield target


def run(target, rounds):
    """The operations made, and the nanoseconds of one in the median round."""
    before = target.truth.get("operations", 0)
    for _ in range(rounds):
        target.run()
    return target.truth["operations"] - before, sorted(target.history["ns"][-rounds:])[rounds // 2]


def part_of(place, symbol):
    if place != "[k]":
        return "The target, and the return to it"
    if symbol.startswith("bpf_prog_") and not symbol.startswith("bpf_prog_run"):
        return "cbtrace's programs"
    return "The helpers that they call" if HELPERS.search(symbol) else "The rest of the kernel"


@contextlib.contextmanager
def sampling(option, task, seconds):
    """Gives a Counter that is filled afterwards with each part's share of perf's samples."""
    shares = collections.Counter()
    with tempfile.TemporaryDirectory() as folder:
        data = f"{folder}/perf.data"
        with Process(["perf", "record", "-q", "-e", "cpu-clock", "-F", 10000, "-o", data, option,
                      task, "--", "sleep", seconds]) as perf:
            yield shares
            perf.wait()
        lines = subprocess.check_output(["perf", "report", "-q", "-i", data, "--sort", "sym", "-n"],
                                        text=True, stderr=subprocess.DEVNULL)
    rows = re.findall(r"% +(\d+) +(\[.\]) (\S+)", lines)
    samples = sum(int(row[0]) for row in rows)
    for count, place, symbol in rows:
        shares[part_of(place, symbol)] += int(count) / samples


def scaled(shares, whole):
    return {part: share * whole for part, share in sorted(shares.items())}


def sampled(args, spec):
    """The parts of an operation, in nanoseconds."""
    with warmed_up(args, spec) as target, sampling("-p", target.pid, ROUNDS / 10) as shares:
        _, ns = run(target, ROUNDS)
    return scaled(shares, ns)


def program_times():
    programs = json.loads(subprocess.check_output(["bpftool", "-j", "prog", "show"]))
    return {(one["id"], one.get("name")): one.get("run_time_ns", 0) for one in programs}


def by_program(args, spec):
    """The kernel's own timing of each program. Samples would miss those of the scheduler."""
    before = BPF_STATISTICS.read_text()
    with warmed_up(args, spec) as target:
        try:
            BPF_STATISTICS.write_text("1")
            first = program_times()
            operations, _ = run(target, ROUNDS)
            last = program_times()
        finally:
            BPF_STATISTICS.write_text(before)
    times = {f"`{key[1]}`": (ns - first.get(key, 0)) / operations for key, ns in last.items()}
    return {name: ns for name, ns in times.items() if ns >= 10}


def timing():
    table("Hot empty function", "ns a call", sampled(["empty"], "empty"))


def cycle():
    table("Cycle", "ns a cycle", by_program(["cycles"], "cycle:audio"))


def scale():
    for what, mode, spec, few in SCALES:
        for count in few, 10 * few:
            table(f"{count} {what}", "ns a call", sampled([mode, count], spec))


def start():
    with workload("empty") as target:
        calls = subprocess.run(["strace", "-T", "-e", "trace=bpf", CBTRACE, "-p", str(target.pid),
                                "-c", "empty", "-d", "10ms"],
                               capture_output=True, text=True).stderr.split("cbtrace: tracing")[0]
    parts = collections.Counter()
    for command, seconds in re.findall(r"^bpf\((\w+).*<([\d.]+)>$", calls, re.MULTILINE):
        parts[{"BPF_PROG_LOAD": "Verifying and compiling the programs",
               "BPF_MAP_CREATE": "Allocating the maps"}.get(command, "Other BPF calls")] += (
            1000 * float(seconds))
    table("Start-up", "ms", dict(parts.most_common()))


def mixxx():
    cbtrace = Cbtrace("-c", "cycle")
    with App("mixxx") as script:
        player = SimpleNamespace(pid=script.pid_of("PID"))
        with cbtrace.tracing(player):
            tid = re.search(r"tid (\d+)", cbtrace.process.messages)[1]
            with sampling("-t", tid, 20) as shares:
                ns, wake_ups = usage(20, Path(f"/proc/{player.pid}/task/{tid}"))
    table("Mixxx's audio thread", "µs a cycle", scaled(shares, ns / wake_ups / 1000))


PROFILES = {profile.__name__: profile for profile in (timing, cycle, scale, start, mixxx)}
