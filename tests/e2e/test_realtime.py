"""`--fail-on realtime`, call sites, --forbid, JUnit and RealtimeSanitizer's files.

CBTRACE_RTSAN names a clang++ with compiler-rt, to check that column of the table too.
CBTRACE_WRITE_TABLE=1 then rewrites the table.
"""
import json
import os
import re
import signal
import subprocess
from xml.etree import ElementTree

import pytest

from helpers import PATIENCE, ROOT, build, build_library, cbtrace

pytestmark = pytest.mark.bpf

PAGE = ROOT / "docs/realtime-sanitizer.md"
RTSAN = os.environ.get("CBTRACE_RTSAN")
FLAGS = ["-std=c++20", "-w", "-fno-builtin", "-U_FORTIFY_SOURCE", "-Wl,-z,lazy"]
PASSES = "passes"
# Whether these are two functions depends on the C library's version.
ALIASES = {"memalign": "aligned_alloc"}


def gate(program, *options, status=3):
    result = cbtrace(*options, "-f", "summary", "--", *program, status=None)
    assert result.returncode == status, result.stdout + result.stderr
    return result


def suggestions(result):
    return re.findall(r"--suppress file:\n    (.*)", result.stdout)


def table():
    rows = re.findall(r"^\| `(\w+)` \| (.*) \| (.*) \|$", PAGE.read_text(), re.M)
    return {call: (ours.strip("`"), theirs.strip("`")) for call, ours, theirs in rows}


def junit_names(path):
    """For each case, the names of its violations."""
    cases = list(ElementTree.parse(path).iter("testcase"))
    assert not [case for case in cases if case.find("error") is not None]
    return {case.get("name").removeprefix("case_"):
            re.findall(r"^Violation of 'realtime': (.*) in case_", case.findtext("failure", ""),
                       re.M) for case in cases}


def run_rtsan(options=""):
    """For each case, the first call that RealtimeSanitizer reports."""
    target = f"--target={os.uname().machine}-linux-gnu"
    program = build("realtime_calls.cpp", RTSAN, [
        "--no-default-config", "--sysroot=/", target, *FLAGS, "-DWITH_RTSAN",
        "-fsanitize=realtime"])
    options = f"halt_on_error=0:suppress_equal_stacks=0:symbolize=0:{options}"
    said = subprocess.run([program], env={"RTSAN_OPTIONS": options}, capture_output=True,
                          text=True, timeout=PATIENCE).stderr
    return {name: [*re.findall(r"unsafe function `(\w+)`", rest), PASSES][0]
            for name, rest in re.findall(r"case (\w+)\n(.*?)(?=case \w+\n|\Z)", said, re.S)}


def write_table(ours, theirs):
    def cell(name):
        return name if name == PASSES else f"`{name}`"

    head, rule, _ = PAGE.read_text().rpartition("|---|---|---|\n")
    PAGE.write_text(head + rule + "".join(
        f"| `{call}` | {cell(ours[call])} | {cell(theirs[call])} |\n" for call in theirs))


@pytest.fixture(scope="module")
def every_call(tmp_path_factory):
    """The folder with the capture and the JUnit file of one run of all calls."""
    folder = tmp_path_factory.mktemp("calls")
    gate([build("realtime_calls.cpp", flags=FLAGS)], "--fail-on", "realtime", "-c", "case_*",
         "-o", folder / "run.json", "--junit", folder / "live.xml")
    return folder


@pytest.mark.vm
def test_a_forbidden_function_fails_the_gate(tmp_path):
    program, options = [build("gated_sites.cpp")], ["--fail-on", "lock", "-c", "process"]
    result = gate(program, *options, "--forbid", "bank::load_*", "-o", tmp_path / "run.cbt")
    assert "Violation of 'forbidden': bank::load_preset in process, 10 times" in result.stdout
    line, = suggestions(result)
    assert line.startswith("forbidden:bank::load_preset from process at gated_sites.cpp:")
    (tmp_path / "rt.supp").write_text(line)
    check = "check", tmp_path / "run.cbt", "--fail-on", "forbidden"
    cbtrace(*check, status=3)
    cbtrace(*check, "--suppress", tmp_path / "rt.supp")
    result = gate(program, *options, "--forbid", "bank::lod_preset")
    assert "each --forbid found a function" in result.stdout
    assert "--forbid bank::lod_preset matched no function" in result.stderr


def test_the_table_of_calls(every_call):
    found = junit_names(every_call / "live.xml")
    assert not {call: names for call, names in found.items() if len(names) > 1}
    ours = {call: [ALIASES.get(name, name) for name in [*names, PASSES]][0]
            for call, names in found.items()}
    theirs = run_rtsan() if RTSAN else {call: row[1] for call, row in table().items()}
    if os.environ.get("CBTRACE_WRITE_TABLE"):
        write_table(ours, theirs)
    assert table() == {call: (ours[call], theirs.get(call)) for call in ours}
    assert not [call for call in ours if ours[call] == PASSES and theirs[call] != PASSES]


def test_a_capture_gives_the_same_junit_and_the_older_rules_see_inside(every_call, tmp_path):
    run = every_call / "run.json"
    cbtrace("check", run, "--fail-on", "realtime", "--junit", tmp_path / "stored.xml", status=3)
    assert (tmp_path / "stored.xml").read_text() == (every_call / "live.xml").read_text()
    output = cbtrace("check", run, "--fail-on", "case_fopen:alloc,case_fopen:syscall,"
                     "case_free_null:alloc", status=3).stdout
    for finding in "malloc in case_fopen", "openat in case_fopen", "free(NULL) in case_free_null":
        assert finding in output
    cbtrace("check", run, "--fail-on", "case_rand:alloc,case_rand:lock,case_rand:syscall")
    findings = json.loads(run.read_text())["findings"]
    assert [each["count"] for each in findings if each["name"] == "random"] == [1]
    assert [each["count"] for each in findings if each["name"] == "rand"] == [1]


def test_each_suggestion_accepts_its_call(every_call, tmp_path):
    check = "check", every_call / "run.json", "--fail-on", "realtime"
    (tmp_path / "rt.supp").write_text("\n".join(suggestions(cbtrace(*check, status=3))[1:]))
    output = cbtrace(*check, "--suppress", tmp_path / "rt.supp", status=3).stdout
    assert "Gate failed: 1 violation " in output and "Unused" not in output


def test_rtsans_names_suppress_what_they_do_there(every_call, tmp_path):
    theirs = {call: row[1] for call, row in table().items() if row[1] != PASSES}
    (tmp_path / "rtsan.supp").write_text(
        "".join(f"function-name-matches:^{name}$\n" for name in set(theirs.values())))
    cbtrace("check", every_call / "run.json", "--fail-on", "realtime", "--suppress",
            tmp_path / "rtsan.supp", "--junit", tmp_path / "left.xml", status=3)
    left = {call for call, names in junit_names(tmp_path / "left.xml").items() if names}
    assert "rand" in left and not left & set(theirs)


@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["-g0"], ["-s", "-rdynamic"]], ids=str)
def test_a_suggestion_accepts_one_lambda_of_two(tmp_path, flags):
    run, accepted = tmp_path / "run.cbt", tmp_path / "rt.supp"
    lines = suggestions(gate([build("gated_sites.cpp", flags=flags)], "--fail-on", "alloc",
                             "--audit", "lock", "-c", "process", "-o", run))
    assert len(set(lines)) == 2
    for line in lines:
        accepted.write_text(line)
        result = cbtrace("check", run, "--fail-on", "alloc,locks", "--suppress", accepted, status=3)
        assert suggestions(result) == [other for other in lines if other != line]


def test_discovery_is_no_evidence_and_a_name_that_ran_is_not_idle():
    program = [build("gated_lv2.c", flags=["-DHOST"]),
               *(build_library("gated_lv2.c", name=name) for name in ("amp.so", "tuna.so"))]
    gate(program, "--fail-on", "lock", "-c", "amp.so:*", status=0)
    result = gate(program, "--fail-on", "lock", "-c", "amp.so:*", "-c", "tuna.so:*")
    doubt, = re.findall("^No evidence: .*", result.stdout, re.M)
    assert "in tuna.so only lv2_descriptor was seen to run" in doubt
    result = gate(program, "--fail-on", "lock", "-c", "run", status=0)
    assert "never ran" not in result.stdout + result.stderr


def test_a_crash_in_a_callback_is_no_pass(tmp_path):
    program = [build("gated_lv2.c", flags=["-DHOST"]),
               build_library("gated_lv2.c", flags=["-DCRASHES"])]
    result = gate(program, "--fail-on", "lock", "-c", "run", "--junit", tmp_path / "gate.xml",
                  status=128 + signal.SIGILL)
    assert "ended by SIGILL in a call of run" in result.stdout
    assert ElementTree.parse(tmp_path / "gate.xml").getroot().get("errors") == "1"
