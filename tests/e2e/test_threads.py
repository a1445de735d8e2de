"""Threads in trouble are found with no options, and a named one from its first instruction."""
import pytest

from helpers import timing, total

pytestmark = pytest.mark.bpf
PROGRAM = "troubled_threads.c"


def blames(report):
    return [(problem["kind"], (problem["blame"] or {}).get("comm"))
            for problem in report["verdict"]["problems"]]


@pytest.mark.vm
@pytest.mark.parametrize("spec", ["thread:worker", "thread:w?r*"])
def test_a_named_thread_is_seen_from_its_first_instruction(start, trace, spec):
    target = start(PROGRAM, "short_lived")
    report = trace(target, "-c", spec)
    assert total(report.findings(name="write")) == target.truth["writes"]
    # The C library gives back an ending thread's stack.
    assert not [finding for finding in report.findings(name="madvise")
                if finding["scope"] == "callback"]


@pytest.mark.timing
def test_a_thread_that_never_waits_is_overloaded_and_not_idle(start, attach):
    report = attach(start(PROGRAM, "saturated"), "-d", "1s").report()
    assert blames(report) == [("overload", "encoder")]
    assert report["verdict"]["problems"][0]["blame"]["function"] == "crunch"


@pytest.mark.timing
@pytest.mark.parametrize("scenario", ["backlogged", "computing_behind"])
def test_a_consumer_that_never_waits_for_input_is_overloaded(start, attach, scenario):
    report = attach(start(PROGRAM, scenario, flags=["-s"]), "-d", "2s").report()
    with timing():
        assert blames(report)[0] == ("overload", "encoder")


@pytest.mark.timing
@pytest.mark.parametrize("scenario, behind", [("behind_condition", ["encoder"]), ("metered", [])])
def test_a_consumer_behind_a_condition_is_told_from_a_timer(start, attach, scenario, behind):
    verdict = attach(start(PROGRAM, scenario, flags=["-s"]), "-d", "2s").report()["verdict"]
    with timing():
        assert [risk["blame"]["comm"] for risk in verdict["problems"] + verdict["risks"]
                if risk["kind"] == "overload"] == behind


@pytest.mark.timing
def test_a_thread_without_its_core_lacks_a_real_time_policy(start, attach):
    report = attach(start(PROGRAM, "starved", flags=["-s"]), "-d", "2s").report()
    with timing():
        assert blames(report)[0] == ("no_realtime", "output")


@pytest.mark.timing
def test_a_woken_thread_is_kept_and_a_timer_is_named_as_left_out(start, attach):
    report = attach(start(PROGRAM, "woken", flags=["-s"]), "-d", "1s").report()
    with timing():
        assert [root["name"] for root in report["roots"]] == ["audio", "decoder"]
        assert not report.node("decoder")["deadline_ns"]
        assert any("left out" in line and "cursor" in line
                   for line in report["verdict"]["unchecked"])
