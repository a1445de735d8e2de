"""The kernel accepts every BPF program. It checks only the code that the options leave alive."""
import re
import subprocess

import pytest

from helpers import CBTRACE, PATIENCE

EVERYTHING = ("--preset obs -c process -c cycle -c thread:rt -c begin..end --key arg0 "
              "--client arg1 --bytes arg2 --mark-on xrun --audit all --sample 99 --events "
              "--whole-thread --skip 1").split()


@pytest.mark.bpf
@pytest.mark.vm
@pytest.mark.parametrize("exit_mode", ["auto", "uretprobe"])
def test_every_program_loads_with_all_features_on(exit_mode):
    """In a pid namespace, which takes a program more, the command shows what cbtrace has open."""
    result = subprocess.run(
        ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", CBTRACE, *EVERYTHING,
         f"--exit={exit_mode}", "--keep-root", "--", "sh", "-c", "cat /proc/1/fdinfo/*; true"],
        capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 0, result.stderr
    loaded = set(re.findall(r"^prog_id:\s*(\d+)", result.stdout, re.M))
    skeleton = (CBTRACE.parent / "generated/cbtrace.skel.h").read_text()
    assert len(loaded) == int(re.search(r"prog_cnt = (\d+)", skeleton)[1]), "add to EVERYTHING"
