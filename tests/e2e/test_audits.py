"""Page faults, allocations, locks, samples and events."""
from pathlib import Path

import pytest
from pytest import approx

from helpers import functions, timing, total, wait_until

CALLS = 20
PROCESS = ["-c", "synth::process"]

# The function that allocates: what it calls, and how often in one callback.
ALLOCATIONS = {
    "use_malloc": ("malloc", 1),
    "use_calloc": ("calloc", 1),
    "use_realloc": ("realloc", 1),
    "use_posix_memalign": ("posix_memalign", 1),
    "use_aligned_alloc": ("aligned_alloc", 1),
    "use_free": ("free", 4),
    "use_new": ("operator new", 1),
    "use_new_array": ("operator new[]", 1),
    "use_new_nothrow": ("operator new", 1),
    "use_new_aligned": ("operator new", 1),
    "use_delete": ("operator delete", 2),
    "use_delete_array": ("operator delete[]", 1),
    "use_delete_aligned": ("operator delete", 1),
}


def test_faults_are_audited_by_default(start, trace):
    report = trace(start("audits.cpp", "faults"), *PROCESS)
    assert report["audit"] == ["syscalls", "faults"]
    faults = report.findings(kind="fault", name="minor", under="touch_pages")
    assert total(faults) == sum(fault["duration_ns"]["count"] for fault in faults) == 50 * CALLS
    assert report.findings(kind="alloc") == []


@pytest.mark.vm
def test_a_fault_that_the_kernel_hides_is_counted_as_lost(start, trace):
    report = trace(start("audits.cpp", "faults-beside-map"), *PROCESS)
    seen = total(report.findings(kind="fault", under="touch_pages"))
    lost = report["lost_by_reason"]
    assert seen + lost.get("stacks", 0) + lost.get("faults", 0) == 50 * CALLS
    assert seen


def test_only_the_audits_asked_for_are_made(start, trace):
    report = trace(start("audits.cpp", "faults"), *PROCESS, "--audit", "syscalls")
    assert report["findings"] == []


@pytest.mark.parametrize("allocator", [
    pytest.param("", marks=pytest.mark.vm, id="glibc"),
    "libjemalloc.so.2",
    "libtcmalloc_minimal.so.4",
])
def test_each_allocation_counts_once(start, trace, allocator):
    target = start("audits.cpp", "alloc", env={"LD_PRELOAD": allocator})
    assert allocator in Path(f"/proc/{target.pid}/maps").read_text()
    report = trace(target, *PROCESS, "--audit", "alloc")
    counts = {caller: total(report.findings(kind="alloc", under=caller)) for caller in ALLOCATIONS}
    assert counts == {caller: CALLS * count for caller, (_, count) in ALLOCATIONS.items()}
    assert total(report["findings"]) == sum(counts.values())
    assert report["lost"] == 0
    # Where one address has several public names, nothing tells which of them was called.
    distinct = ALLOCATIONS if not allocator else ["use_malloc", "use_calloc", "use_realloc"]
    for caller in set(distinct) - {"use_aligned_alloc"}:
        names = {finding["name"] for finding in report.findings(under=caller)}
        assert names == {ALLOCATIONS[caller][0]}
    public = {name for name, _ in ALLOCATIONS.values()} | {"memalign"}
    assert {finding["name"] for finding in report["findings"]} <= public


def test_an_allocator_that_jumps_back_to_its_start_counts_once(start, trace):
    target = start("retrying_free.c")
    report = trace(target, "-c", "process", "--audit", "alloc")
    assert target.truth["entries"] > target.truth["frees"]
    assert total(report.findings(kind="alloc", name="free")) == target.truth["frees"]
    assert total(report.findings(kind="alloc")) == target.truth["frees"]


@pytest.mark.vm
def test_locks_contended_or_not(start, trace):
    report = trace(start("audits.cpp", "locks"), *PROCESS, "--audit", "locks")
    expected = {
        "use_mutex": ("pthread_mutex_lock", CALLS, 0),
        "use_read_lock": ("pthread_rwlock_rdlock", CALLS, 0),
        "use_write_lock": ("pthread_rwlock_wrlock", CALLS, 0),
        "use_semaphore": ("sem_wait", CALLS, 0),
        "use_condition": ("pthread_cond_timedwait", CALLS, CALLS),
        "use_contended_mutex": ("pthread_mutex_lock", CALLS, CALLS),
    }
    seen = {caller: (lock["name"], lock["count"], lock["blocked"])
            for caller in expected for lock in report.findings(kind="lock", under=caller)}
    assert seen == expected
    assert total(report["findings"]) == len(expected) * CALLS
    [contended] = report.findings(under="use_contended_mutex")
    assert contended["duration_ns"]["max"] > 10_000_000


def test_a_thread_that_allocates_heavily_changes_no_count(start, trace):
    report = trace(start("audits.cpp", "busy-neighbour"), *PROCESS, "--audit", "all")
    assert total(report.findings(kind="alloc", name="malloc", under="use_malloc")) == 600
    assert total(report.findings(kind="alloc", name="free", under="use_free")) == 600
    assert total(report.findings(kind="alloc")) == 1200
    assert report["lost"] == 0


@pytest.mark.timing
def test_samples_show_where_the_cpu_time_goes(start, trace):
    target = start("audits.cpp", "filter", prefix=["chrt", "-f", "50"])
    report = trace(target, *PROCESS, "--sample", "499")

    def samples(function):
        return total(sample for sample in report["samples"] if function in functions(sample))

    everything = total(report["samples"])
    [root] = report["roots"]
    with timing():
        assert everything == approx(root["oncpu_ns"]["sum"] * 499 / 1e9, rel=0.3)
        assert samples("heavy_filter") / everything == approx(0.75, abs=0.12)
        assert samples("light_filter") / everything == approx(0.25, abs=0.12)


def test_events_are_streamed_while_tracing(start, attach):
    target = start("syscalls.c", "warm-up")
    tracer = attach(target, "-c", "process", "--events")
    target.run()
    wait_until(lambda: "innermost" in tracer.output, "an event")
    assert "getppid" in tracer.output
    assert total(tracer.finish().findings(name="getppid")) == 3


@pytest.mark.timing
def test_events_are_rate_limited_and_still_counted(start, attach):
    target = start("audits.cpp", "faults")
    tracer = attach(target, *PROCESS, "--events")
    target.run()
    report = tracer.finish()
    assert total(report.findings(under="touch_pages")) == 50 * CALLS
    assert "touch_pages" in report.output
    with timing():
        assert report.output.count("touch_pages") < 25 * CALLS
