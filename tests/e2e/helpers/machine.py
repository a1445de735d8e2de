"""Where things are, what we may do, and how long to wait."""
import contextlib
import os
import re
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
CBTRACE = Path(os.environ.get("CBTRACE", ROOT / "build/cbtrace")).resolve()

# Seconds until a wait fails the test. Emulated machines need more.
IN_GUEST = os.path.isdir("/run/vmrun")  # of scripts/vmrun
PATIENCE = float(os.environ.get("CBTRACE_TEST_PATIENCE", 60))

CAP_SYS_ADMIN = 21


def can_trace():
    """Whether we hold CAP_SYS_ADMIN in the first user namespace, where BPF asks for it."""
    status = Path("/proc/self/status").read_text()
    effective = int(re.search(r"CapEff:\s*(\w+)", status)[1], 16)
    all_users = Path("/proc/self/uid_map").read_text().split() == ["0", "0", "4294967295"]
    return all_users and bool(effective >> CAP_SYS_ADMIN & 1)


def wait_until(condition, what):
    """Polls CONDITION and returns its first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return value


def footprint(pid):
    """Private memory in KiB, and probes. The maps are allocated once, at the start."""
    status = Path(f"/proc/{pid}/status").read_text()
    links = subprocess.run(["find", f"/proc/{pid}/fd", "-lname", "anon_inode:*"],
                           capture_output=True).stdout.splitlines()
    return int(re.search(r"RssAnon:\s*(\d+)", status)[1]), len(links)


def open_fifo(path):
    """The FIFO at PATH for writing, once something reads it."""
    def attempt():
        with contextlib.suppress(OSError):
            return open(os.open(path, os.O_WRONLY | os.O_NONBLOCK), "w")
    return wait_until(attempt, f"a reader of {path}")


def limit_cpu(group, pid, quota_us, period_us):
    """Puts that process in the cgroup, and gives that a quota."""
    if (group / "cpu.max").exists():
        (group / "cpu.max").write_text(f"{quota_us} {period_us}")
    else:
        (group / "cpu.cfs_period_us").write_text(str(period_us))
        (group / "cpu.cfs_quota_us").write_text(str(quota_us))
    (group / "cgroup.procs").write_text(str(pid))
