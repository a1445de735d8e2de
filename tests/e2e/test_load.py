"""Within the limits everything is exact; past them the loss is counted."""
import os
import time

import pytest

from helpers import functions, timing, total
from helpers.machine import footprint

SOURCE = "load.c"
CALLS_PER_THREAD = 100
THREAD_LIMIT = 512
SOAK_SECONDS = float(os.environ.get("CBTRACE_SOAK_SECONDS", 10))


def known_stacks(report):
    return [finding for finding in report.findings(name="getppid")
            if "process" in functions(finding)]


def assert_counted(report, syscalls):
    """If cbtrace gets too little CPU to empty the kernel's table, it must say what it missed."""
    counted = total(report.findings(name="getppid"))
    assert counted + report["lost_by_reason"].get("findings", 0) == syscalls
    with timing():
        assert counted == syscalls


@pytest.mark.timing
def test_256_threads(start, trace):
    report = trace(start(SOURCE, "threads", 256), "-c", "process")
    calls = 256 * CALLS_PER_THREAD
    assert report.node("process")["duration_ns"]["count"] == calls
    assert total(report.findings(name="getppid")) == calls
    assert calls - total(known_stacks(report)) <= report["lost"]
    with timing():
        assert report["lost"] < calls / 10


def test_calls_of_threads_past_the_limit_are_counted_as_lost(start, trace):
    threads = THREAD_LIMIT + 100
    report = trace(start(SOURCE, "threads", threads), "-c", "process", "--audit", "none")
    timed = report.node("process")["duration_ns"]["count"]
    assert (THREAD_LIMIT - 1) * CALLS_PER_THREAD <= timed < threads * CALLS_PER_THREAD
    assert timed + report["lost"] >= threads * CALLS_PER_THREAD
    assert "lost" in report.messages


# A kernel without uprobe batches takes minutes to remove a thousand probes.
@pytest.mark.parametrize("glob, count", [("unit_*", 500),
                                         pytest.param("unit_0[01]*", 20, marks=pytest.mark.vm)])
def test_many_callbacks(start, trace, glob, count):
    report = trace(start(SOURCE, "callbacks", 10), "-c", glob)
    assert {root["name"]: root["duration_ns"]["count"] for root in report["roots"]} == {
        f"unit_{i:03}": 10 for i in range(count)}
    assert report["lost"] == 0


@pytest.mark.timing
def test_10000_distinct_stacks(start, trace):
    report = trace(start(SOURCE, "stacks", 10_000), "-c", "process", "--audit", "syscalls")
    assert_counted(report, 10_000)
    known = known_stacks(report)
    assert len({tuple(functions(finding)) for finding in known}) == total(known)
    assert total(known) + report["lost"] >= 10_000
    with timing():
        assert (total(known), report["lost"]) == (10_000, 0)


@pytest.mark.timing
def test_stacks_that_come_too_fast_are_counted_as_unknown(start, trace):
    report = trace(start(SOURCE, "stack-burst", 16_384), "-c", "process", "--audit", "syscalls")
    assert_counted(report, 16_384)
    known = known_stacks(report)
    assert total(known) == len(known) > 0
    assert total(known) + report["lost"] >= 16_384


@pytest.mark.timing
def test_memory_stays_flat(start, attach):
    """Other programs that delay the target have their files read, hence the quiet machine."""
    target = start(SOURCE, "soak")
    tracer = attach(target, "-c", "process", "--period", "2ms", "--mark-on", "unit_000",
                    "--audit", "all", "-i", "1s", "-f", "summary")
    footprints, end = [], time.monotonic() + SOAK_SECONDS
    while time.monotonic() < end or len(footprints) < 9:
        target.run()
        footprints.append(footprint(tracer.pid))
    report = tracer.finish()
    assert report.node("process")["count"] == 550 * len(footprints)
    assert report.node("process")["late"] >= 50 * len(footprints)

    # The least of several, since a report in the making takes memory for a moment.
    third = len(footprints) // 3
    warm, last = (list(map(min, zip(*part)))
                  for part in (footprints[third:-third], footprints[-third:]))
    print(f"KiB and probes: {warm} when warm, {last} at the end")
    with timing():
        assert last[0] <= warm[0] + 1024
    assert 0 < last[1] <= warm[1]
