"""What we say of this kernel, and of made-up ones in a mount namespace of the test's own."""
import platform
import re
import subprocess

import pytest

from helpers import CBTRACE

pytestmark = pytest.mark.bpf

SCHED = "/sys/kernel/debug/sched"
NO_DEBUGFS = "mount -t tmpfs none /sys/kernel/debug"
NO_BTF = "mount -t tmpfs none /sys/kernel/btf"
NO_UPROBES = "mount -t tmpfs none /sys/bus/event_source/devices"
ON_A_PI = ("mount -t tmpfs none /sys/firmware; mkdir -p /sys/firmware/devicetree/base;"
           "echo Raspberry Pi 5 >/sys/firmware/devicetree/base/model")


def prefix(*setup):
    return ["unshare", "--mount", "sh", "-ec", ";".join([*setup, 'exec "$@"']), "sh"]


def run_after(setup, *arguments):
    return subprocess.run([*prefix(*setup), CBTRACE, *map(str, arguments)],
                          capture_output=True, text=True)


def rows(result, subject):
    return [line for line in result.stdout.splitlines() if line[6:].startswith(subject)]


def debugfs(runtime, preempt):
    return [NO_DEBUGFS, f"mkdir -p {SCHED}/fair_server/cpu0",
            f"echo {runtime} >{SCHED}/fair_server/cpu0/runtime",
            f"echo 1000000000 >{SCHED}/fair_server/cpu0/period",
            f"echo '({preempt})' >{SCHED}/preempt"]


def facts(start, attach, setup):
    target = start("syscalls.c", "warm-up")
    tracer = attach(target, "-c", "process", prefix=prefix(*setup))
    target.run()
    return tracer.finish()["machine"]


@pytest.mark.vm
def test_the_fair_server_is_known_without_debugfs(start, attach):
    version = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    machine = facts(start, attach, [NO_DEBUGFS])
    assert machine.get("fair_server") == ("on" if version >= (6, 12) else None)
    assert (machine.get("preempt") == "rt") == ("PREEMPT_RT" in platform.version())


@pytest.mark.parametrize("runtime, preempt, fact", [
    (50_000_000, "voluntary", "50000000/1000000000"),
    (0, "full", "off"),
])
def test_settings_are_read_from_debugfs(start, attach, runtime, preempt, fact):
    setup = debugfs(runtime, preempt)
    model = "rt" if "PREEMPT_RT" in platform.version() else preempt
    machine = facts(start, attach, setup)
    assert (machine["fair_server"], machine["preempt"]) == (fact, model)
    result = run_after(setup, "doctor")
    throttling = "".join(rows(result, "RT throttling"))
    assert ("fair server" in throttling and "50 ms of every 1000 ms" in throttling) == bool(runtime)
    [row] = rows(result, "preemption")
    assert model in row and row.startswith("note" if model == "voluntary" else "ok")


def test_without_uprobes_the_rest_works(start):
    result = run_after([NO_UPROBES], "doctor")
    assert result.returncode == 0 and "FAIL" not in result.stdout
    assert "CONFIG_UPROBE_EVENTS=y" in rows(result, "uprobes")[0]
    assert rows(result, "BPF programs")[0].startswith("ok")
    result = run_after([NO_UPROBES], "-p", start("syscalls.c", "warm-up").pid, "-c", "process",
                       "-d", "1s")
    assert result.returncode == 1 and "CONFIG_UPROBE_EVENTS=y" in result.stderr


def test_a_raspberry_pi_is_told_all_that_it_needs(start):
    setup = [NO_BTF, NO_UPROBES, ON_A_PI]
    doctor = run_after(setup, "doctor")
    tracer = run_after(setup, "-p", start("syscalls.c", "warm-up").pid, "-d", "1s")
    assert doctor.returncode == tracer.returncode == 1
    for text in [rows(doctor, "BTF")[0], tracer.stderr]:
        for words in ["CONFIG_DEBUG_INFO_BTF=y", "CONFIG_UPROBE_EVENTS=y", "Raspberry Pi OS"]:
            assert words in text
    assert "CONFIG_UPROBE_EVENTS" not in run_after([NO_BTF], "doctor").stdout
