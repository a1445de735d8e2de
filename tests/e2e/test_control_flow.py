"""However a callback is left, the target survives and every call is accounted for."""
import json
import platform

import pytest

from helpers import build, cbtrace, functions, probed_addresses, symbols, total, wait_until

SOURCE = "control_flow.cpp"
CALLS = 100
STACK_DEPTH = 32


def outcomes(node):
    """The calls that were timed, abandoned and untimed. None may be left in flight."""
    assert node["in_flight"] == 0
    return node["duration_ns"]["count"], node["abandoned"], node["untimed"]


def syscalls(report, name, node=None):
    """How often it was made directly in NODE, or in any."""
    return total(report.findings(name=name, **{"node": node["id"]} if node else {}))


@pytest.mark.vm
@pytest.mark.parametrize("cc", ["g++", "clang++"])
@pytest.mark.parametrize("scenario", ["throw", "longjmp"])
def test_calls_left_by_a_throw_or_jump_are_abandoned(start, trace, scenario, cc):
    report = trace(start(SOURCE, scenario, cc=cc), "-c", "process", "-c", "decode")
    decode = report.node("process", "decode")
    assert outcomes(report.node("process")) == outcomes(decode) == (90, 10, 0)
    assert len(report.nodes()) == 2
    assert syscalls(report, "getppid", decode) == 90
    assert syscalls(report, "getuid") == 0


def test_a_callback_that_catches_goes_on(start, trace):
    report = trace(start(SOURCE, "catch-inside"), "-c", "process", "-c", "decode")
    assert outcomes(report.node("process")) == (CALLS, 0, 0)
    assert outcomes(report.node("process", "decode")) == (90, 10, 0)
    assert syscalls(report, "getuid", report.node("process")) == 10


@pytest.mark.vm
def test_a_suspended_fiber_is_no_parent(start, trace):
    report = trace(start(SOURCE, "fibers"), "-c", "process")
    [node] = report.nodes()
    timed, abandoned, untimed = outcomes(node)
    assert (timed + untimed, abandoned) == (CALLS, 0)
    assert syscalls(report, "getppid") >= timed
    assert syscalls(report, "getuid") == 0


@pytest.mark.vm
def test_recursion_past_the_depth_limit_is_counted_untimed(start, trace):
    nodes = trace(start(SOURCE, "recursion"), "-c", "recurse").nodes()
    assert total(nodes) == 1003
    assert total(nodes, "untimed") == 1000 - STACK_DEPTH
    assert [outcomes(node)[:2] for node in nodes[:4]] == [(2, 0), (2, 0), (2, 0), (1, 0)]


@pytest.mark.parametrize("cc", ["g++", "clang++"])
@pytest.mark.parametrize("function", ["direct_tail", "dispatch"])
def test_direct_jumps_jump_tables_and_cold_parts_are_followed(start, trace, function, cc):
    report = trace(start(SOURCE, "tails", cc=cc), "-c", function, "--audit", "syscalls")
    assert outcomes(report.node(function)) == (CALLS, 0, 0)
    assert syscalls(report, "getppid") == total(report["findings"]) == CALLS


@pytest.mark.vm
def test_an_indirect_tail_call_ends_at_its_caller(start, attach):
    target = start(SOURCE, "tails")
    tracer = attach(target, "-c", "indirect_tail", "-i", "500ms", "-f", "json")
    rounds = []

    def a_call_was_timed():
        rounds.append(target.run())
        windows = map(json.loads, tracer.output.split("\n")[:-1])
        return any(root["duration_ns"]["count"] for window in windows for root in window["roots"])
    wait_until(a_call_was_timed, "the caller's probe")
    report = tracer.finish()
    target.finish()
    timed, abandoned, untimed = outcomes(report.node("indirect_tail"))
    assert (timed + untimed, abandoned) == (len(rounds) * CALLS, 0)
    assert 0 < timed <= syscalls(report, "getppid") <= len(rounds) * CALLS
    assert syscalls(report, "getuid") == 0


def test_a_traced_tail_callee_is_a_child(start, trace):
    report = trace(start(SOURCE, "tails"), "-c", "direct_tail", "-c", "tail_callee")
    for path in ["direct_tail"], ["direct_tail", "tail_callee"], ["tail_callee"]:
        assert outcomes(report.node(*path)) == (CALLS, 0, 0)


@pytest.mark.vm
@pytest.mark.parametrize("scenario", ["signal", "signal-stack"])
def test_a_signal_does_not_end_the_callback(start, trace, scenario):
    report = trace(start(SOURCE, scenario), "-c", "process", "-c", "on_signal")
    assert outcomes(report.node("process")) == (CALLS, 0, 0)
    assert total(report.nodes("on_signal")) == CALLS
    assert syscalls(report, "getppid", report.node("process")) == CALLS


def test_signals_at_any_moment_change_no_count(start, trace):
    target = start(SOURCE, "signal-storm")
    report = trace(target, "-c", "process", "-c", "on_signal")
    assert outcomes(report.node("process")) == (target.truth["calls"], 0, 0)
    assert total(report.nodes("on_signal")) == target.truth["signals"]


@pytest.mark.vm
def test_threads_come_and_go_also_in_mid_call(start, trace):
    report = trace(start(SOURCE, "churn"), "-c", "process")
    assert outcomes(report.node("process")) == (900, 100, 0)
    assert syscalls(report, "getppid") == 900
    assert report["lost"] == 0


@pytest.mark.vm
def test_a_seccomp_allow_list_is_not_tripped(start, trace):
    report = trace(start(SOURCE, "seccomp"), "-c", "process")
    assert outcomes(report.node("process")) == (CALLS, 0, 0)


def test_a_call_entered_before_attaching_is_left_out(start, trace):
    target = start(SOURCE, "mid-call")
    target.run()
    assert outcomes(trace(target, "-c", "process").node("process")) == (CALLS, 0, 0)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="an x86 instruction")
def test_a_32_bit_syscall_is_not_named_from_the_64_bit_table(start, trace):
    [finding] = trace(start(SOURCE, "int80"), "-c", "process").findings(kind="syscall")
    assert finding["count"] == CALLS
    assert finding["name"] != "writev"


@pytest.mark.bpf
def test_an_address_inside_an_instruction_is_refused(start):
    program = build("timing.c")
    target = start(program, "tree")
    spec = f"timing:{symbols(program)['dsp_mix'] + 1:#x}"
    result = cbtrace("-p", target.pid, "-c", spec, "-d", "1s", status=1)
    assert len(result.stderr.splitlines()) == 1
    assert probed_addresses(target.pid, program) == set()


def test_rust_panics_are_abandoned_calls(start, trace):
    report = trace(start("rust_engine.rs"), "-c", "rust_engine::synth::render")
    [node] = report.nodes()
    assert outcomes(node) == (90, 10, 0)
    [finding] = report.findings(name="getppid")
    assert finding["count"] == 90
    assert "rust_engine::synth::render" in functions(finding)


def test_a_go_leaf_function_is_timed(start, trace):
    report = trace(start("go_engine.go"), "-c", "main.gain")
    assert outcomes(report.node("main.gain")) == (CALLS, 0, 0)


def test_go_calls_are_counted_though_their_stacks_move(start, trace):
    [node] = trace(start("go_engine.go"), "-c", "main.process").nodes()
    assert node["count"] == CALLS


@pytest.mark.bpf
def test_return_probes_are_refused_for_go(start):
    target = start("go_engine.go")
    result = cbtrace("-p", target.pid, "-c", "main.process", "--exit=uretprobe", "-d", "1s",
                     status=1)
    assert "Go" in result.stderr
