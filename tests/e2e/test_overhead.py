"""The estimate of our own cost, and that timing it leaves no trace in the results."""
import pytest

from helpers import ROOT, build, timing, total

WORKLOAD = ROOT / "tests/bench/workload.c"


@pytest.fixture
def measure(start, attach):
    """measure(MODE, OPTION...) gives the Report of the benchmark's workload, and what one of its
    operations took by its own clock, untraced and traced."""
    def best_of_three(target):
        for _ in range(3):
            target.run()
        return min(target.history["ns"][-3:])

    def measure(mode, *options):
        target = start(build(WORKLOAD, flags=["-fcf-protection=none", "-fno-ipa-icf",
                                              "-fno-ipa-ra", "-fno-ipa-cp"]), mode)
        untraced = best_of_three(target)
        tracer = attach(target, "-f", "summary", *options)
        traced = best_of_three(target)
        return tracer.finish(), untraced, traced
    return measure


def overhead(report):
    return report["roots"][0]["overhead_ns"]


@pytest.mark.vm
def test_timing_our_own_code_adds_nothing_to_the_report(start, attach):
    report = attach(start("timing.c", "tree"), "-c", "process", "--audit", "all", "--events",
                    "--sample", "5000", "-d", "500ms").report()
    assert [(node["name"], node["count"]) for node in report.nodes()] == [("process", 0)]
    for field in "findings", "slowest_calls", "late_calls", "threads", "samples":
        assert report[field] == []
    assert report["lost"] == 0
    assert "epoll" not in report.messages


@pytest.mark.timing
def test_an_empty_function_is_said_to_be_distorted(measure):
    report, untraced, traced = measure("empty", "-c", "empty", "--exit=ret")
    assert "of overhead a call" in report.output
    assert "empty is so short that the probes distort it" in report.output
    with timing():
        assert 0.5 < overhead(report) / (traced - untraced) < 2


@pytest.mark.timing
def test_a_cycle_has_an_overhead_without_any_probe(measure):
    """The cycle's own cost drifts by as much as we add, so the whole is the upper bound."""
    report, untraced, traced = measure("cycles", "-c", "cycle:audio")
    with timing():
        assert max(traced - untraced, 0) / 3 < overhead(report) < traced


@pytest.mark.timing
def test_each_node_pays_for_its_own_findings(start, trace):
    """A thousand syscalls, since what one adds is less than two nodes' probes may differ by."""
    report = trace(start("overhead.c"), "-c", "process", "-c", "silent", "-c", "chatty")
    process, silent, chatty = report.nodes()
    assert total(report.findings(node=chatty["id"], name="getppid")) == 1000 * chatty["count"]
    with timing():
        assert chatty["overhead_ns"] > 5 * max(process["overhead_ns"], silent["overhead_ns"]) > 0
