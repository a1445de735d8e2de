"""The estimate of our own cost, and that timing it leaves no trace in the results."""
import time

import pytest

from helpers import ROOT, build, total

WORKLOAD = ROOT / "tests/bench/workload.c"


@pytest.fixture
def measure(start, attach):
    """measure(MODE, OPTION...) gives the Report of the benchmark's workload, kept busy."""
    def measure(mode, *options, seconds=0.5):
        target = start(build(WORKLOAD, flags=["-fcf-protection=none", "-fno-ipa-icf",
                                              "-fno-ipa-ra", "-fno-ipa-cp"]), mode)
        tracer = attach(target, "-f", "summary", *options)
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            target.run()
        return tracer.finish()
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


def test_an_empty_function_is_said_to_be_distorted(measure):
    report = measure("empty", "-c", "empty", "--exit=ret")
    assert 100 < overhead(report) < 1_000_000
    assert "of overhead a call" in report.output
    assert "empty is so short that the probes distort it" in report.output


def test_a_cycle_has_an_overhead_without_any_probe(measure):
    assert 50 < overhead(measure("cycles", "-c", "cycle:audio")) < 1_000_000


def test_each_node_pays_for_its_own_findings(measure):
    report = measure("audited", "-c", "call_audited", "-c", "audited", "--exit=uretprobe")
    outer, inner = report.node("call_audited"), report.node("call_audited", "audited")
    assert total(report.findings(node=inner["id"], name="getppid")) == inner["count"]
    assert inner["overhead_ns"] > outer["overhead_ns"] > 0
