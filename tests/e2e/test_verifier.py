"""The kernel accepts every BPF program. It checks only the code that the options leave alive."""
import re
import subprocess
from pathlib import Path

import pytest

from helpers import CBTRACE, PATIENCE, build, total

BTF = Path("/sys/kernel/btf/vmlinux")

GRAPH_PROGRAMS = 2  # which a launch does without
EVERYTHING = ("--preset obs,plugins,gstreamer -c process -c cycle -c thread:rt -c thread:dsp* "
              "-c begin..end --key arg0 --client arg1 --bytes arg2 --mark-on xrun "
              "--audit all,library --sample 99 --events --whole-thread --skip 1 "
              "-c syscall:read").split()


@pytest.mark.bpf
@pytest.mark.vm
@pytest.mark.parametrize("exit_mode", ["auto", "uretprobe"])
def test_every_program_loads_with_all_features_on(exit_mode):
    """In a pid namespace, which takes a program more, the command shows what cbtrace has open."""
    # With no symbols it gets no probes, which Linux 6.1 would take minutes to remove.
    command = build("open_files.c", flags=["-static", "-s"])
    result = subprocess.run(
        ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", CBTRACE, *EVERYTHING,
         f"--exit={exit_mode}", "--keep-root", "--", command],
        capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 0, result.stderr
    loaded = set(re.findall(r"^prog_id:\s*(\d+)", result.stdout, re.M))
    skeleton = (CBTRACE.parent / "generated/cbtrace.skel.h").read_text()
    programs = int(re.search(r"prog_cnt = (\d+)", skeleton)[1])
    assert len(loaded) == programs - GRAPH_PROGRAMS, "add to EVERYTHING"


@pytest.mark.bpf
@pytest.mark.vm
def test_the_programs_of_graphs_load_beside_the_others():
    result = subprocess.run(
        ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", CBTRACE, *EVERYTHING, "-a",
         "-d", "100ms"], capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 0, result.stderr


def without_field(name, folder, *more):
    """A command prefix under which the kernel's types seem to lack the fields of that name."""
    types = BTF.read_bytes()
    assert b"\0%s\0" % name in types
    (folder / "btf").write_bytes(types.replace(b"\0%s\0" % name, b"\0%s\0" % name.upper()))
    setup = [f"mount --bind {folder / 'btf'} {BTF}", *more]
    return ["unshare", "--mount", "sh", "-ec", ";".join([*setup, 'exec "$@"']), "sh"]


@pytest.mark.bpf
def test_a_refusal_is_reported_as_one(start, tmp_path):
    target = start("timing.c", "tree")
    command = [*without_field(b"rt_priority", tmp_path), CBTRACE, "-p", str(target.pid), "-c",
               "process"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 1 and "Permission denied" not in result.stderr
    assert re.search(r'verifier refused a BPF program: ".+".* clang \d+, on Linux .*bug',
                     result.stderr)
    result = subprocess.run(["env", "CBTRACE_DEBUG=1", *command], capture_output=True, text=True,
                            timeout=PATIENCE)
    assert "rt_priority" in result.stderr and "processed" in result.stderr
    target.finish()


@pytest.mark.parametrize("options", [["-c", "cycle"], []], ids=["cycle", "no options"])
def test_cycles_are_traced_by_a_kernel_without_uprobes(start, attach, tmp_path, options):
    prefix = without_field(b"utask", tmp_path, "mount -t tmpfs none /sys/bus/event_source/devices")
    target = start("timing.c", "cycle")
    tracer = attach(target, *options, prefix=prefix)
    target.run()
    report = tracer.finish()
    assert total(report.findings(name="write", detail="eventfd")) == 100
    assert ("CONFIG_UPROBE_EVENTS" in report.messages) == (not options)
