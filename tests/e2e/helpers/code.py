"""Where a process's code differs from its files, which is where the probes are."""
import platform
import re
import subprocess
from pathlib import Path

BREAKPOINT_BYTES = 4 if platform.machine() == "aarch64" else 1


def probed_addresses(pid, program):
    """The changed places of PROGRAM, a position-independent file, as addresses that nm prints."""
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    mappings = [line.split() for line in lines if line.endswith(str(program))]
    base = int(mappings[0][0].split("-")[0], 16)
    original, changed = program.read_bytes(), set()
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for span, permissions, offset, *_ in mappings:
            if "x" in permissions:
                low, high = (int(address, 16) for address in span.split("-"))
                memory.seek(low)
                pairs = zip(memory.read(high - low), original[int(offset, 16):])
                changed |= {low - base + i for i, (now, was) in enumerate(pairs) if now != was}
    return {address - address % BREAKPOINT_BYTES for address in changed}


def build_id(path):
    notes = subprocess.check_output(["readelf", "-n", path], text=True)
    return re.search(r"Build ID: (\w+)", notes)[1]


def symbols(program):
    """Addresses by name."""
    lines = subprocess.check_output(["nm", "--defined-only", program], text=True).splitlines()
    return {name: int(address, 16) for address, _, name in map(str.split, lines)}
