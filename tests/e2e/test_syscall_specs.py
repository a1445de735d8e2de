"""-c syscall:NAME, and the syscall in which a thread: spec's thread sleeps."""
import platform
import re

import pytest

from helpers import Report, build, cbtrace, total

CALLS = 20
MS = 1_000_000
COPY = "dd if=/dev/zero of=/dev/null bs=1 count=1000 status=none"


def counts(report):
    return {node["name"]: node["count"] for node in report.nodes() if node["kind"] == "syscall"}


@pytest.fixture
def launch(tmp_path):
    def launch(*arguments):
        result = cbtrace("-o", tmp_path / "out.json", *arguments)
        return Report((tmp_path / "out.json").read_text(), result.stdout, result.stderr)
    return launch


@pytest.mark.vm
def test_a_syscall_is_counted_exactly_and_timed_without_a_probe(start, trace):
    report = trace(start("syscalls.c", "details"), "--passive", "-c", "syscall:futex",
                   "-c", "syscall:getuid", "-c", "syscall:getgid", "-c", "syscall:mkdirat",
                   "-f", "quantize")
    found = counts(report)
    assert found.pop("getgid") > 0, "another thread makes these"
    assert found == {"futex": 3 * CALLS, "getuid": CALLS, "mkdirat": 0}
    assert report.node("futex")["duration_ns"]["sum"] >= CALLS * 10 * MS
    histogram = report.output.split("== futex")[1].split("on-cpu")[0]
    assert sum(map(int, re.findall(r"\|[@ ]+(\d+)$", histogram, re.M))) == 3 * CALLS
    assert "--deadline" not in report.output, "which a syscall refuses"


def test_a_glob_shows_only_what_was_called_and_leaves_a_callback_as_it_is(start, trace):
    report = trace(start("syscalls.c", "warm-up"), "-c", "process", "-c", "syscall:get[pu]*",
                   "-c", "syscall:getuid", "--skip", "1")
    assert counts(report) == {"getppid": 2, "getuid": CALLS - 1}
    assert report.node("process")["count"] == CALLS - 1
    assert total(report.findings(name="getppid", scope="callback")) == 2


@pytest.mark.bpf
@pytest.mark.vm
def test_a_launch_is_counted_from_its_start_and_in_its_children(launch):
    found = counts(launch("-c", "syscall:*", "--", "sh", "-c", f"{COPY}; {COPY}; :"))
    assert (found["write"], found["execve"], found["set_tid_address"]) == (2000, 2, 3)


@pytest.mark.bpf
@pytest.mark.skipif(platform.machine() != "x86_64", reason="an x86 program")
def test_a_32_bit_program_has_its_own_numbers(launch):
    program = build("getppid_32bit.c", flags=["-m32", "-nostdlib", "-static"])
    assert counts(launch("-c", "syscall:*", "--", program)) == {"getppid": CALLS}


@pytest.mark.bpf
def test_a_gate_judges_the_times_of_a_syscall_and_clears_no_callback_by_it():
    def gate(rule):
        return cbtrace("-c", "syscall:write", "--fail-on", rule, "--", *COPY.split(), status=None)

    assert gate("max>10s").returncode == 0
    assert gate("max>1ns").returncode != 0
    result = gate("syscall")
    assert result.returncode != 0 and "names no callback that ran" in result.stdout + result.stderr


@pytest.mark.parametrize("options, words", [
    ("-c syscall:raed", "no syscall is named 'raed'; the nearest are read"),
    ("-c syscall:zz*", "no syscall is named 'zz*'"),
    ("-c syscall:", "write syscall:NAME"),
    ("-c syscall:read --key arg0", "arguments are not read"),
    ("-c syscall:read --deadline 1ms", "only timed"),
    ("-c syscall:read --period 1ms", "only timed"),
    ("--mark-on syscall:read", "a mark is one point")])
def test_bad_uses_are_usage_errors(options, words):
    assert words in cbtrace(*options.split(), "--", "true", status=2).stderr


@pytest.mark.parametrize("options", [[], ["--whole-thread"]])
def test_whole_thread_shows_the_syscall_in_which_a_thread_sleeps(start, trace, options):
    report = trace(start("syscalls.c", "warm-up"), "-c", "thread:bystander", *options)
    bursts = report.node("bystander")["count"]
    sleeps = report.findings(name="clock_nanosleep", scope="between")
    assert bursts > 1
    assert total(sleeps) == total(sleeps, "blocked") == pytest.approx(
        bursts if options else 0, abs=2 if options else 0)
