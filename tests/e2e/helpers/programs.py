"""Builds the programs of tests/programs.

They are kept by the hash of their sources and options, so a run in a virtual machine finds what
a run on the host has built.
"""
import hashlib
import os
import platform
import subprocess
from pathlib import Path

from .machine import ROOT

PROGRAMS = ROOT / "tests/programs"
CACHE = ROOT / "build/programs"
COMPILERS = {".c": "gcc", ".cpp": "g++", ".rs": "rustc", ".go": "go"}
DEFAULT_FLAGS = {
    "rustc": ["-O", "-g"],
    "go": ["build"],
}
# As distributions build: optimised, without frame pointers. Later flags override these.
C_FLAGS = ["-O2", "-g", "-fomit-frame-pointer", "-Wall", "-Wextra", "-D_GNU_SOURCE", "-pthread",
           f"-I{PROGRAMS}"]


def build(source, cc=None, flags=(), libs=(), name=None):
    """The Path of SOURCE, built. LIBS follow the source on the command line."""
    source = PROGRAMS / source
    cc = cc or COMPILERS[source.suffix]
    before = [cc, *DEFAULT_FLAGS.get(cc, C_FLAGS), *map(str, flags)]
    after = [str(source), *map(str, libs)]
    digest = hashlib.sha256(repr((platform.machine(), before, after)).encode())
    for path in [source, *sorted({*PROGRAMS.rglob("*.h"), *source.parent.glob("*.h")})]:
        digest.update(path.read_bytes())
    program = CACHE / digest.hexdigest()[:16] / (name or source.stem)
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        partial = program.with_name(f"partial{os.getpid()}")
        subprocess.run([*before, "-o", partial, *after], check=True)
        partial.replace(program)
    return program


def build_library(source, cc=None, flags=(), libs=(), name=None):
    """The same for a shared library, by default libSTEM.so. Pass it in `libs` to link to it."""
    name = name or f"lib{Path(source).stem}.so"
    return build(source, cc, ["-shared", "-fPIC", *flags], libs, name)
