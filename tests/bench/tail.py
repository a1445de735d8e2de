"""The rows about the worst that tracing does to a real-time loop: 32 frames at 48 kHz."""
from statistics import median

from contenders import Cbtrace, Contender
from helpers import Target, build
from results import Result

PACED = ("-c", "process", "--period", "32/48000")
CALLS = 3000


def run_once(contender, *args):
    """What tests/programs/stalls.c measured of itself."""
    with Target([build("stalls.c"), *args]) as target:
        target.read_until("ready")
        with contender.tracing(target):
            target.run()
        return target.truth


def by_turns(repeats, contenders, *args):
    """For each contender, the truths of its runs."""
    return zip(*([run_once(one, *args) for one in contenders] for _ in range(repeats)))


def stall(repeats):
    for what, shape in [("A new stack under a 400 KB frame", "fixed"),
                        ("The same under alloca", "varying"),
                        ("A new stack of 200 small frames", "deep")]:
        bare, traced = by_turns(repeats, [Contender(), Cbtrace(*PACED)], shape, "syscall")
        usual, worst = (
            (median(run[name] for run in traced) - median(run["median_ns"] for run in bare)) / 1000
            for name in ("median_ns", "worst_ns"))
        yield Result(f"{what}: worst of {traced[0]['events']}", f"usually {usual:.0f} µs", worst,
                     "µs", 50)


def spread(counts):
    return f"{min(counts)} to {max(counts)}"


def misses(repeats):
    contenders = [Contender(), Cbtrace(*PACED), Cbtrace(*PACED, "--sample", "999")]
    bare, *traced = ([run["misses"] for run in runs]
                     for runs in by_turns(repeats, contenders, "varying", "compute", CALLS))
    for what, counts in zip([f"Misses in {CALLS:,} calls at 80% load",
                             "The same with `--sample 999`"], traced):
        yield Result(what, f"{spread(counts)}; untraced {spread(bare)}",
                     max(median(counts) - max(bare), 0), "beyond the untraced runs", 0)
