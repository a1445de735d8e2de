"""The gate, live and on captures. CBTRACE_GATE_RUNS sets how often its verdict must repeat."""
import json
import os
import re
import subprocess

import pytest

from helpers import CBTRACE, PATIENCE, ROOT, build, build_library, cbtrace

RUNS = int(os.environ.get("CBTRACE_GATE_RUNS", 5))
CAPTURE = ROOT / "tests/data/synthetic.cbt"


def gate(*options, flags=(), prefix=(), status):
    command = [*prefix, build("gated_host.c"), build_library("gated_plugin.c", flags=flags)]
    result = cbtrace(*options, "-f", "summary", "--", *command, status=None)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout


@pytest.mark.bpf
def test_an_allocation_in_the_first_call_always_trips():
    for _ in range(RUNS):
        output = gate("--fail-on", "alloc", "-c", "process", status=3)
        assert "Violation of 'alloc': malloc in process, 1 time" in output
        assert "`make_buffer+0x" in output


@pytest.mark.bpf
def test_skipping_the_first_call_always_passes():
    for _ in range(RUNS):
        output = gate("--fail-on", "syscall,alloc,lock", "--skip", 1, "-c", "process", status=0)
        assert "Gate passed: no violation in 9999 calls." in output


@pytest.mark.bpf
def test_calls_that_leave_by_a_tail_call_are_audited_from_the_first(tmp_path):
    """An ordinary thread waits for its return site's probe; a real-time one is never held."""
    rules, tail = ("--fail-on", "syscall,lock", "-c", "process"), ["-DTAIL=sched_getcpu()"]
    gate("--fail-on", "max>10s", "-c", "process", flags=tail, status=0)
    output = gate(*rules, "--keep-root", "-o", tmp_path / "run.json", flags=tail,
                  prefix=["chrt", "--fifo", 1], status=0)
    assert "Gate passed: no violation in 10000 calls." in output
    node, = json.loads((tmp_path / "run.json").read_text())["roots"]
    assert node["untimed_audited"] == node["untimed"] > 0
    result = cbtrace("check", tmp_path / "run.json", "--fail-on", "max>10s", status=3)
    assert "left by a tail call and were not timed" in result.stdout
    output = gate(*rules, "--skip", 1, flags=["-DTAIL=getppid()"], status=3)
    assert "getppid in process, 9999 times" in output


@pytest.mark.bpf
def test_accepting_the_callbacks_own_syscall_accepts_no_other(tmp_path):
    rules, accepted = ("--fail-on", "syscall", "--skip", 1, "-c", "process"), tmp_path / "rt.supp"
    line, = re.findall(r"^    (syscall:.*)$", gate(*rules, flags=["-DASKS"], status=3), re.M)
    assert " from process at gated_plugin.c:" in line
    accepted.write_text(line)
    gate(*rules, "--suppress", accepted, flags=["-DASKS"], status=0)
    output = gate(*rules, "--suppress", accepted, flags=["-DASKS", "-DLOGS"], status=3)
    assert re.findall(r"^    syscall:\S+ from (\w+)", output, re.M) == ["log_level"]


@pytest.mark.bpf
def test_a_baseline_hides_only_what_it_has(tmp_path):
    old = tmp_path / "old.cbt"
    rules = "--fail-on", "syscall,alloc", "-c", "process"
    gate(*rules, "-o", old, status=3)
    gate(*rules, "--baseline", old, flags=["-O1", "-falign-functions=256"], status=0)
    output = gate(*rules, "--baseline", old, "-o", tmp_path / "new.cbt", flags=["-DLOGS"], status=3)
    assert re.findall(r"^    (\w+):\S+ from (\w+)", output, re.M) == [("syscall", "log_level")]
    changes = cbtrace("diff", old, tmp_path / "new.cbt").stdout
    assert re.search(r"^New: syscall write.* in process, from log_level: 1 per call", changes, re.M)


@pytest.mark.bpf
def test_no_evidence_fails(tmp_path):
    assert "needs a deadline" in gate("--fail-on", "late", "-c", "make_buffer", status=3)
    output = gate("--fail-on", "lock", "-c", "process", "-c", "log_level", status=3)
    assert "No evidence: log_level never ran." in output
    gate("-c", "process", "-o", tmp_path / "run.cbt", status=0)
    result = cbtrace("check", tmp_path / "run.cbt", "--fail-on", "alloc", status=3)
    assert "needs a capture made with --audit alloc" in result.stdout


@pytest.mark.bpf
def test_one_match_of_a_glob_is_evidence_enough(tmp_path):
    options = "--fail-on", "lock", "-c", "libgated_plugin:[lm]*_*"
    output = gate(*options, "-o", tmp_path / "run.cbt", status=0)
    assert "log_level" in output and "never ran." in output
    cbtrace("merge", tmp_path / "run.cbt", tmp_path / "run.cbt", "-o", tmp_path / "both.cbt")
    cbtrace("check", tmp_path / "both.cbt", "--fail-on", "lock")
    for spec in "log_level", "log_lev*":
        assert "No evidence: log_level never ran." in gate(*options, "-c", spec, status=3)


@pytest.mark.bpf
def test_the_recipe_in_the_manual(tmp_path):
    section = (ROOT / "docs/gate.md").read_text().split("## In CI")[1]
    recipe = re.search(r"```sh\n(.*?)```", section, re.S)[1].replace("sudo ", "")
    environment = {**os.environ, "PATH": f"{CBTRACE.parent}:{os.environ['PATH']}"}
    for flags, status in ([], 0), (["-DLOGS"], 3):
        plugin = build_library("gated_plugin.c", flags=flags)
        folder = tmp_path / str(status)
        folder.mkdir()
        (folder / "plugin_test").symlink_to(build("gated_host.c", flags=[f'-DPLUGIN="{plugin}"']))
        result = subprocess.run(["sh", "-ec", recipe], cwd=folder, env=environment, text=True,
                                capture_output=True, timeout=PATIENCE)
        assert result.returncode == status, result.stdout + result.stderr
        assert (folder / "run.cbt").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_suppressions_as_people_save_them(tmp_path, encoding, newline):
    path = tmp_path / "rt.supp"
    path.write_bytes(newline.join(["Alloc:Sampler::*", "", "# old", "lock:gone"]).encode(encoding))
    output = cbtrace("check", CAPTURE, "--fail-on", "audio:alloc", "--suppress", path).stdout
    assert f"Unused suppression at {path}:4: lock:gone" in output
    assert "1 suppressed" in output


def test_bad_input_names_its_remedy(tmp_path):
    assert "quote it" in cbtrace("check", CAPTURE, "--fail-on", "p99", status=2).stderr
    path = tmp_path / "rt.supp"
    path.write_text("alloc:a\nmalloc:b\n")
    result = cbtrace("check", CAPTURE, "--fail-on", "alloc", "--suppress", path, status=2)
    assert f"{path}:2: 'malloc' is no kind" in result.stderr


@pytest.mark.bpf
def test_a_files_number_among_its_namesakes_does_not_matter(tmp_path):
    alone, second, accepted = (tmp_path / name for name in ("1.json", "2.json", "rt.supp"))
    gate("--fail-on", "syscall", "-c", "process", "-o", alone, flags=["-DLOGS", "-s"], status=3)
    second.write_text(alone.read_text().replace('"libgated_plugin.so"', '"libgated_plugin.so#2"'))
    output = cbtrace("check", second, "--fail-on", "syscall", status=3).stdout
    assert "libgated_plugin.so#2`" in output
    accepted.write_text("\n".join(re.findall(r"--suppress file:\n    (.*)", output)))
    cbtrace("check", alone, "--fail-on", "syscall", "--suppress", accepted)
    cbtrace("check", alone, "--fail-on", "syscall", "--baseline", second)


@pytest.mark.bpf
def test_a_library_call_is_counted_by_what_it_does_most():
    """glibc's qsort asks for the size of memory once, and allocates each time."""
    sort = "-DTAIL=static char rows[64][30]; qsort(rows, 64, 30, (__compar_fn_t)strcmp); BARRIER()"
    output = gate("--fail-on", "realtime", "-c", "process", flags=[sort], status=3)
    assert re.search(r"qsort\w* in process, 10000 times", output)
