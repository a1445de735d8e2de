"""Probes move to cheaper instructions only where no count can change."""
import platform
import signal

import pytest

from helpers import build, probed_addresses, symbols, wait_until

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="x86-64 call sites")

SOURCE = "call_sites_x86_64.c"
ROUNDS_TO_MOVE = 15  # of 100 ms


def probes(target):
    """The labels of the program that have a probe on them."""
    program = build(SOURCE)
    addresses = probed_addresses(target.pid, program)
    return {name for name, address in symbols(program).items() if address in addresses}


def run_until_moved(target):
    wait_until(lambda: target.run() or "hot_ret" not in probes(target), "the exit probe to move")
    target.run()


def run_for_long_enough(target):
    for _ in range(ROUNDS_TO_MOVE):
        target.run()


def finish_exact(tracer, target, name="hot"):
    report = tracer.finish()
    node = report.node(name)
    assert node["count"] == node["duration_ns"]["count"] == target.truth["calls"]
    assert report["lost"] == 0
    assert probes(target) == set()
    target.finish()
    return report


@pytest.mark.vm
@pytest.mark.parametrize("scenario", ["plain", "threads"])
def test_no_call_is_lost_while_the_exit_moves_to_the_caller(start, attach, scenario):
    target = start(SOURCE, scenario)
    tracer = attach(target, "-c", "hot")
    run_until_moved(target)
    assert probes(target) == {"plain_branch"}
    finish_exact(tracer, target)


def test_a_fault_between_the_return_and_the_probe_loses_no_call(start, attach):
    target = start(SOURCE, "fault")
    tracer = attach(target, "-c", "hot")
    run_until_moved(target)
    assert probes(target) == {"then_load_branch"}
    assert finish_exact(tracer, target).findings(kind="fault", under="then_load") == []


def test_functions_that_are_hot_only_together_move_too(start, attach):
    target, program = start("load.c", "crowd"), build("load.c")
    tracer = attach(target, "-c", "unit_0*")
    at_first, rounds = probed_addresses(target.pid, program), []
    wait_until(lambda: rounds.append(target.run())
               or len(at_first - probed_addresses(target.pid, program)) >= 90, "the exits to move")
    assert {root["duration_ns"]["count"] for root in tracer.finish()["roots"]} == {50 * len(rounds)}


@pytest.mark.parametrize("option", ["--exit=ret", "--fail-on=syscall"])
def test_the_exit_stays_when_asked(start, attach, option):
    target = start(SOURCE, "plain")
    tracer = attach(target, "-c", "hot", option)
    run_for_long_enough(target)
    assert probes(target) == {"hot_ret"}
    finish_exact(tracer, target)


@pytest.mark.parametrize("scenario, forbidden", [
    ("joined", "joined_branch"),
    ("long-nop", "long_nop_site"),
    ("syscall", "then_syscall_branch"),
])
def test_a_site_that_is_not_safe_gets_no_probe(start, attach, scenario, forbidden):
    target = start(SOURCE, scenario)
    tracer = attach(target, "-c", "hot")
    run_for_long_enough(target)
    assert forbidden not in probes(target)
    assert finish_exact(tracer, target).findings(kind="syscall") == []


@pytest.mark.vm
def test_a_second_caller_is_counted_and_soon_timed(start, attach):
    target = start(SOURCE, "plain")
    tracer = attach(target, "-c", "hot")
    run_until_moved(target)
    target.send_signal(signal.SIGUSR1)
    wait_until(lambda: target.run() or probes(target) & {"hot_ret", "second_branch"},
               "a probe that covers the second caller")
    target.run()
    calls_before_last_round = target.truth["calls"]
    target.run()
    node = tracer.finish().node("hot")
    assert node["count"] == target.truth["calls"]
    assert node["abandoned"] == node["in_flight"] == 0
    assert 0 < node["untimed"] < calls_before_last_round
    target.finish()


def test_jumps_out_of_a_hot_function_are_abandoned_calls(start, attach):
    target = start(SOURCE, "leaps")
    tracer = attach(target, "-c", "leaper")
    run_for_long_enough(target)
    node = tracer.finish().node("leaper")
    calls = target.truth["calls"]
    assert (node["count"], node["abandoned"], node["untimed"]) == (calls, calls // 1000, 0)


def test_an_entry_probe_slides_only_while_the_arguments_are_intact(start, attach):
    target = start(SOURCE, "entries")
    tracer = attach(target, "-c", "clobbering", "--key", "arg0")
    target.run()
    node = finish_exact(tracer, target, "clobbering").node("clobbering")
    assert [(row["key"], row["count"]) for row in node["by_key"]] == [(7, node["count"])]


def test_an_entry_probe_does_not_slide_into_a_loop(start, attach):
    target = start(SOURCE, "entries")
    tracer = attach(target, "-c", "looping")
    target.run()
    finish_exact(tracer, target, "looping")
