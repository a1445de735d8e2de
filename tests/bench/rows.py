"""The benchmark's rows. Each yields Results."""
import contextlib
from statistics import median

from contenders import HERE, Bpftrace, Cbtrace, Contender, Floor
from graphs import graphs
from helpers import Target, build, functions, total
from mixxx import mixxx
from pipelines import pipelines
from plugins import plugins
from results import Result, estimate, versus
from tail import misses, stall

WARM_UP_ROUNDS, TIMED_ROUNDS = 8, 10  # of a tenth of a second
SYSCALL_HOOKS = ("sys_enter", "sys_exit", "sched_switch", "sched_waking")
FRAME_POINTERS = ["-fno-omit-frame-pointer"]
ENDBR = ["-fcf-protection"]
SAME = 1.1
SCALES = [("callbacks", "many", "many_a*", 5), ("threads", "threads", "empty", 25),
          ("stacks", "audited", "audited", 100)]


@contextlib.contextmanager
def workload(*args, flags=()):
    program = build(HERE / "workload.c", flags=["-fcf-protection=none", "-fno-ipa-icf",
                                                "-fno-ipa-ra", "-fno-ipa-cp", *flags])
    with Target([program, *args]) as target:
        target.read_until("ready")
        yield target


def time_once(contender, args, flags=(), traced=None):
    """Nanoseconds per operation of a fresh workload. The tracer is on TRACED, if that is given."""
    with workload(*args, flags=flags) as target:
        with contender.tracing(traced or target):
            for _ in range(WARM_UP_ROUNDS):
                target.run()
            before = target.truth["operations"] if contender.forget() else 0
            for _ in range(TIMED_ROUNDS):
                target.run()
        made = 0 if traced else target.truth["operations"] - before
    if contender.calls is not None:
        extra = 2000 if args[0] == "cycles" else 0  # its bell also rings between rounds
        assert 0 <= contender.calls - made <= extra, f"{contender.calls} of {made} calls counted"
    return min(target.history["ns"][WARM_UP_ROUNDS:])


def race(repeats, *entries):
    """The best time of each entry, which is the arguments of time_once. They take turns."""
    laps = [[time_once(*entry) for entry in entries] for _ in range(repeats)]
    return [min(times) for times in zip(*laps)]


def added(repeats, contenders, args, flags=()):
    """What each contender adds to an operation."""
    bare, *times = race(repeats, *((one, args, flags) for one in [Contender(), *contenders]))
    return [ns - bare for ns in times]


def timing(repeats):
    cbtrace, marked = Cbtrace("-c", "empty"), Cbtrace("-c", "empty")
    bpftrace, args = Bpftrace("timing.bt", "empty"), ["empty"]
    bare, *times = race(repeats, (Contender(), args), (cbtrace, args), (marked, args, ENDBR),
                        (bpftrace, args), (bpftrace, args, ENDBR), (Floor(cbtrace), args))
    ours, ours_marked, peer, peer_marked, floor = (ns - bare for ns in times)
    what = "Hot empty function"
    yield versus(what, ours, "bpftrace", peer, 0.8)
    yield versus(what, ours, "floor", floor, None)
    yield versus("The same with endbr64", ours_marked, "without", ours, SAME)
    yield versus("The same with endbr64", ours_marked, "bpftrace", peer_marked, 0.8)
    yield estimate(what, cbtrace, ours)


def audit(repeats):
    with_pointers, without, args = Cbtrace("-c", "audited"), Cbtrace("-c", "audited"), ["audited"]
    bare, ours, ours_without, peer, floor = race(
        repeats, (Contender(), args, FRAME_POINTERS), (with_pointers, args, FRAME_POINTERS),
        (without, args), (Bpftrace("audit.bt", "audited"), args, FRAME_POINTERS),
        (Floor(with_pointers, *SYSCALL_HOOKS), args, FRAME_POINTERS))
    for cbtrace in with_pointers, without:
        whole = [finding for finding in cbtrace.report.findings(name="getppid", under="main")
                 if functions(finding).count("descend") == 20]
        assert total(whole) >= cbtrace.calls, "a stack was not whole"
    what = "Audit, syscall 20 frames down"
    yield versus(what, ours - bare, "bpftrace", peer - bare, 0.8)
    yield versus(what, ours - bare, "floor", floor - bare, None)
    yield versus("The same without frame pointers", ours_without - bare, "with", ours - bare, SAME)
    yield estimate(what, with_pointers, ours - bare)


def cycle(repeats):
    cbtrace = Cbtrace("-c", "cycle:audio")
    ours, peer, floor = added(
        repeats, [cbtrace, Bpftrace("audit.bt", "empty"), Floor(cbtrace, *SYSCALL_HOOKS)],
        ["cycles"])
    yield versus("Cycle", ours, "bpftrace", peer, 0.35)
    yield versus("Cycle", ours, "floor", floor, None)
    yield estimate("Cycle", cbtrace, ours)


def strangers(repeats):
    with workload("empty") as idle:
        for what, mode in ("syscall", "syscalls"), ("wake-up and two switches", "cycles"):
            cbtrace = Cbtrace("-c", "empty")
            ours, floor = race(repeats, (cbtrace, [mode], (), idle),
                               (Floor(cbtrace, *SYSCALL_HOOKS), [mode], (), idle))
            yield versus(f"Untraced {what}, whole time", ours, "floor", floor, 1.1)


def estimates(repeats):
    for what, mode, options in [("Exit on ret", "empty", ["--exit=ret"]),
                                ("Exit by uretprobe", "empty", ["--exit=uretprobe"]),
                                ("A page fault", "faulting", []),
                                ("malloc and free", "allocating", ["--audit", "alloc"])]:
        cbtrace = Cbtrace("-c", mode, *options)
        ours, = added(repeats, [cbtrace], [mode])
        yield estimate(what, cbtrace, ours)


def scale(repeats):
    for what, mode, spec, few in SCALES:
        contenders = Cbtrace("-c", spec), Contender()
        small, large, bare_small, bare_large = race(
            repeats, *((one, [mode, n]) for one in contenders for n in (few, 10 * few)))
        yield versus(f"{10 * few} {what}", large - bare_large, f"with {few}", small - bare_small,
                     SAME)


def time_of(phase, repeats, *contenders):
    times = [[] for _ in contenders]
    with workload("empty") as target:
        for contender, seconds in list(zip(contenders, times)) * repeats:
            with contender.tracing(target):
                target.run()
            seconds.append(getattr(contender, phase))
    return map(median, times)


def start(repeats):
    ours, peer = time_of("startup", repeats, Cbtrace("-c", "empty"), Bpftrace("timing.bt", "empty"))
    yield Result("Start-up", f"{ours:.2f} s; bpftrace {peer:.2f} s", ours / peer, "× bpftrace",
                 1.5)


def stop(repeats):
    cbtrace = Cbtrace("-c", "many_*")
    seconds, = time_of("exit", repeats, cbtrace)
    yield Result("Ctrl-C to exit", f"200 functions, {len(cbtrace.probes)} probes", seconds, "s",
                 0.5)


ROWS = {row.__name__: row for row in (stall, misses, mixxx, timing, audit, cycle, strangers, scale,
                                      start, stop, estimates, plugins, graphs, pipelines)}
