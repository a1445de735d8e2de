"""Probes land right, and stacks are whole, however the program was compiled and linked."""
import pytest

from helpers import total

BUILDS = [
    ("gcc", "-O0"),
    ("gcc", "-Os -fno-omit-frame-pointer"),
    ("gcc", "-O3 -flto -fcf-protection"),
    ("gcc", "-no-pie"),
    ("gcc", "-static"),
    ("gcc", "-static-pie"),
    ("gcc", "-fuse-ld=mold"),
    ("gcc", "-fuse-ld=mold -no-pie"),
    ("clang", "-fuse-ld=lld"),
    ("clang", "-fuse-ld=lld -no-pie -fcf-protection"),
    ("clang", "-fuse-ld=lld -flto"),
]


@pytest.mark.parametrize("cc, flags", BUILDS)
def test_counts_and_stacks(start, trace, cc, flags):
    target = start("syscalls.c", "stacks", cc=cc, flags=flags.split())
    report = trace(target, "-c", "process", "-c", "innermost")
    innermost = report.node("process", "innermost")
    assert report.node("process")["duration_ns"]["count"] == 20
    assert innermost["duration_ns"]["count"] == 120
    assert total(report.findings(name="getppid", node=innermost["id"], under="main")) == 120
    assert report["lost"] == 0
