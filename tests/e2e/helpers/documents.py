"""JSON reports written by hand, for tests of the formats that need exact figures."""
import json

from .processes import cbtrace

US, MS = 1000, 1000000


def hist(*bins):
    """From (value, count) pairs."""
    return {"count": sum(n for _, n in bins), "sum": sum(value * n for value, n in bins),
            "min": min(bins)[0], "max": max(bins)[0], "bins": sorted(bins)}


def stack(*names):
    """Innermost first. "libc.so.6`write" names a module, and "+name" is inlined into the next."""
    frames = []
    for name in reversed(names):
        module, _, function = name.lstrip("+").rpartition("`")
        inlined = name.startswith("+")
        address = frames[0]["address"] if inlined else 0x1000 + sum(name.encode())
        frames.insert(0, {"function": function, "module": module or "synth", "address": address,
                          "inlined": inlined, "file": "synth.c", "line": len(name)})
    return frames


def node(id, name, *bins, **fields):
    return {"id": id, "name": name, "module": "synth", "kind": "function", "children": [],
            "count": sum(n for _, n in bins), "duration_ns": hist(*bins), "oncpu_ns": hist(*bins),
            **fields}


def finding(node, kind, name, count, each_ns, frames, **fields):
    timed = {"duration_ns": hist((each_ns, count))} if each_ns else {}
    return {"node": node, "kind": kind, "name": name, "count": count, "scope": "callback",
            "stack": frames, **timed, **fields}


def document(roots, **fields):
    return {"format_version": 1, "target": {"pid": 100, "comm": "synth"}, "elapsed_ns": 1000 * MS,
            "started_at": "2026-03-01T20:15:07+01:00", "audit": ["syscalls"], "roots": roots,
            "modules": [{"name": "synth", "path": "/opt/synth", "build_id": "ab12cd34"}], **fields}


def span(kind, start_ms, duration_ms, name=None):
    return {"kind": kind, "start_ns": round(start_ms * MS), "duration_ns": round(duration_ms * MS),
            "name": name, "node": int(name == "mix") if kind == "call" else None}


def late_calls():
    before = span("call", 490, 0.5, "process")
    common = {"node": 0, "tid": 101, "deadline_ns": 10 * MS}
    return [{
        **common, "start_ns": 500 * MS, "duration_ns": 18 * MS, "cause": "blocked",
        "breakdown_ns": {"blocked": 17 * MS, "cpu": 1 * MS}, "detail": "futex(WAIT)",
        "episode_start_ns": 500500 * US, "episode_ns": 17 * MS, "priority_inversion": True,
        "stack": stack("libc.so.6`pthread_mutex_lock", "mix", "process", "main"),
        "culprit": {"pid": 100, "tid": 102, "comm": "loader", "policy": "SCHED_OTHER",
                    "stack": stack("Bank::reload", "load")},
        "spans": [before, span("call", 500, 18, "process"), span("call", 500.2, 17.6, "mix"),
                  span("syscall", 500.4, 17.2, "futex(WAIT)"), span("blocked", 500.5, 17)],
    }, {
        **common, "start_ns": 700 * MS, "duration_ns": 13 * MS, "cause": "preempted",
        "breakdown_ns": {"preempted": 12 * MS, "cpu": 1 * MS},
        "episode_start_ns": 700500 * US, "episode_ns": 12 * MS,
        "culprit": {"pid": 200, "tid": 200, "comm": "hog", "policy": "SCHED_FIFO", "priority": 90},
        "spans": [before, span("call", 700, 13, "process"), span("preempted", 700.5, 12)],
    }]


def synth():
    """100 calls of `process` take 100 ms, of which `mix` takes 40 and a write 5. Two are late."""
    process = node(
        0, "process", (500 * US, 58), (1 * MS, 40), (13 * MS, 1), (18 * MS, 1),
        oncpu_ns=hist((500 * US, 58), (1 * MS, 42)), blocked_ns=17 * MS, period_ns=10 * MS,
        deadline_ns=10 * MS, late=2, late_by_cause={"blocked": 1, "preempted": 1},
        series={"bin_ns": 500 * MS, "bins": [[50, 30 * MS, MS, 0], [50, 70 * MS, 18 * MS, 2]]},
        children=[node(1, "mix", (400 * US, 100))])
    return document(
        [process], audit=["syscalls", "alloc"], late_calls=late_calls(), keep_late=100,
        findings=[
            finding(0, "syscall", "write", 100, 50 * US,
                    stack("libc.so.6`write", "+flush", "+log_line", "process", "main"),
                    detail="eventfd"),
            finding(1, "alloc", "malloc", 300, 0,
                    stack("libc.so.6`malloc", "grow", "mix", "process", "main"))],
        marks=[{"at_ns": 520 * MS, "tid": 0, "text": "xrun"}], mark_count=1,
        machine={"kernel": "6.1.0-rt"},
        threads=[{"pid": 100, "tid": 101, "comm": "audio", "policy": "SCHED_FIFO", "priority": 70,
                  "affinity": "0-3", "node": 0}])


def member(name, pid, *bins, **fields):
    return {"name": name, "pid": pid, "node": None, "wait_ns": hist((20 * US, 422)),
            "busy_ns": hist(*bins), **fields}


def xrun(at_ms, spike_ms):
    """reverb takes SPIKE_MS in a cycle of 10 ms that is due to end at AT_MS."""
    path = []
    for name, pid, waker, busy, usual in [
            ("system", 10, None, 0.1, 0.1), ("synth", 11, 0, 2, 2), ("meter", 14, 0, 0.5, 0.5),
            ("reverb", 12, 1, spike_ms, 1), ("limiter", 13, 3, 3, 3)]:
        start = ((at_ms - 10) * MS if waker is None
                 else sum(path[waker][part] for part in ("start_ns", "wait_ns", "busy_ns")))
        path.append({"name": name, "pid": pid, "tid": pid + 100, "start_ns": start,
                     "wait_ns": 20 * US, "busy_ns": round(busy * MS), "usual_wait_ns": 20 * US,
                     "usual_busy_ns": round(usual * MS), "woken_by": waker,
                     "critical": name != "meter"})
    return {"kind": "xrun", "graph": 0, "at_ns": at_ms * MS, "period_ns": 10 * MS, "heard": True,
            "over_ns": round((spike_ms - 4.82) * MS), "culprit": 3, "path": path,
            "chain": [{"pid": 12, "tid": 112, "comm": "reverb", "policy": "SCHED_FIFO",
                       "priority": 5, "state": "running", "running_ns": round(spike_ms * MS),
                       "samples": 7, "stack": stack("rebuild_filter", "process")}]}


def studio():
    """JACK runs synth, reverb and limiter in series, and a meter. reverb spikes twice."""
    graph = {
        "server": "jack", "name": "default", "pid": 10, "rate": 48000, "quantum": 480,
        "cycles": 422, "xruns": 2, "missed_cycles": 2,
        "duration_ns": hist((6180 * US, 420), (11180 * US, 1), (12680 * US, 1)),
        "members": [member("system", 10, (100 * US, 422), driver=True),
                    member("synth", 11, (2 * MS, 422)), member("meter", 14, (500 * US, 422)),
                    member("reverb", 12, (MS, 420), (6 * MS, 1), (7500 * US, 1), blamed=2),
                    member("limiter", 13, (3 * MS, 422))],
        "by_culprit": [{"culprit": "reverb", "kind": "xrun", "cause": "cpu", "count": 2}]}
    return document([], target={"pid": 0, "comm": None}, whole_machine=True, passive=True, audit=[],
                    elapsed_ns=4220 * MS, keep_late=100, graphs=[graph],
                    glitches=[xrun(500, 7.5), xrun(900, 6)])


def export(folder, source, extension, *options):
    """The Path of SOURCE, a document or a Path, rendered in the format of EXTENSION."""
    if isinstance(source, dict):
        (folder / "source.json").write_text(json.dumps(source))
        source = folder / "source.json"
    cbtrace("report", source, *options, "-o", folder / f"export{extension}")
    return folder / f"export{extension}"
