"""The rows of `cbtrace -a`, on servers whose clients do no work, in series at 1024 frames."""
import contextlib
import ctypes
import os
import platform
import re
import signal
import struct
import tempfile
import time
from pathlib import Path

from helpers import Tracer
from helpers.studio import Studio, pids_of
from mixxx import megabytes, schedstat
from results import Result, versus

SERVERS = {"jack": "JACK", "pipewire": "PipeWire"}
CYCLES_A_SECOND = 48000 / 1024
FEW, USUAL, MANY = 10, 30, 100
SETTLING_SECONDS = 3.5  # in its first three, cbtrace looks at every process again and again
VISITORS = 80  # more than are remembered one by one
BPF_SYSCALL, BPF_ENABLE_STATS = {"x86_64": 321, "aarch64": 280}, 32


@contextlib.contextmanager
def bpf_statistics():
    fd = ctypes.CDLL(None).syscall(BPF_SYSCALL[platform.machine()], BPF_ENABLE_STATS,
                                   struct.pack("I", 0), 4)
    assert fd >= 0, "the kernel will not time BPF programs"
    try:
        yield
    finally:
        os.close(fd)


def spent(pid):
    """Nanoseconds so far: of all its BPF programs, of those on sys_enter, and of its threads."""
    times, on_syscalls = {}, set()
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(OSError):
            fields = dict(re.findall(r"(\w+):\s*(\S+)", path.read_text()))
            if "run_time_ns" in fields:
                times[fields["prog_id"]] = int(fields["run_time_ns"])
            elif fields.get("tp_name") == "sys_enter":
                on_syscalls.add(fields["prog_id"])
    return (sum(times.values()), sum(times[program] for program in on_syscalls),
            schedstat(*Path(f"/proc/{pid}/task").iterdir())[0])


def shares(pid, seconds):
    """The same, as shares of a core. BPF's include what the rest of the machine makes it do."""
    with bpf_statistics():
        began, before = time.monotonic_ns(), spent(pid)
        time.sleep(seconds)
        after, elapsed = spent(pid), time.monotonic_ns() - began
    return [(now - then) / elapsed for now, then in zip(after, before)]


def add_clients(studio, clients, count):
    while len(clients) < count:
        name = f"client{len(clients)}"
        clients.append(studio.add_client(name, 0))
        to = f"{clients[-2].name}:in" if len(clients) > 1 else studio.output
        clients[-1].ask(f"connect {name}:out {to}")


@contextlib.contextmanager
def watching(studio, clients):
    """Gives cbtrace's pid, and checks afterwards that it followed every client."""
    with tempfile.TemporaryDirectory() as folder, Tracer(["-a"], Path(folder),
                                                         studio.inside) as tracer:
        tracer.wait_for("cbtrace: tracing")
        time.sleep(SETTLING_SECONDS)
        yield pids_of(tracer)[0]
        os.kill(pids_of(tracer)[0], signal.SIGINT)
        with contextlib.redirect_stdout(None):
            graph, = tracer.report()["graphs"]
    runs = {member["name"]: member["busy_ns"]["count"] for member in graph["members"]}
    assert all(runs[client.name] > graph["cycles"] / 2 for client in clients), runs


def churn(studio):
    for _ in range(VISITORS):
        visitor = studio.add_client("visitor", 0)
        visitor.ask(f"connect visitor:out {studio.output}")
        time.sleep(2 / CYCLES_A_SECOND)
        visitor.close()


def usual_rows(studio, title, pid, bpf, syscalls, own):
    yield Result(f"{title}, {USUAL} clients: its share of a core",
                 f"BPF {bpf:.2%}, of which on syscalls {syscalls:.2%}; the process {own:.2%}",
                 100 * (bpf + own), "%", 1)
    yield Result("Its memory", "process and maps", megabytes(pid), "MB", 96)
    churn(studio)
    before = megabytes(pid)
    churn(studio)
    yield Result(f"Its growth while {VISITORS} more clients come and go", f"from {before:.1f} MB",
                 megabytes(pid) - before, "MB", 0.5)


def server_rows(server, title, seconds):
    clients, cost = [], {}
    with Studio() as studio:
        studio.start_server(server)
        for count in FEW, USUAL, MANY:
            add_clients(studio, clients, count)
            with watching(studio, clients) as pid:
                bpf, syscalls, own = shares(pid, seconds)
                runs = (count + 1) * CYCLES_A_SECOND
                cost[count] = (bpf + own) * 1e9 / runs
                if count == USUAL:
                    yield Result(f"{title}, {USUAL} clients: a member's cycle",
                                 f"in BPF; and {own * 1e6 / runs:.2f} µs in the process",
                                 bpf * 1e6 / runs, "µs", 5)
                    yield from usual_rows(studio, title, pid, bpf, syscalls, own)
    yield versus(f"{title}, {MANY} clients: a member's cycle in all", cost[MANY], f"with {FEW}",
                 cost[FEW], 1.1)


def graphs(repeats):
    """Each size is measured for as many seconds as there are repeats."""
    for server, title in SERVERS.items():
        yield from server_rows(server, title, repeats)
