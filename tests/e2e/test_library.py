"""Programs built against an installed copy of the library."""
import os
import re
import resource
import subprocess

import pytest

from helpers import PATIENCE, ROOT, Process

EXAMPLE = ROOT / "examples/library/worst_call.c"
CAPTURE = ROOT / "tests/data/synthetic.cbt"


@pytest.fixture(scope="module")
def compile_installed(tmp_path_factory):
    stage = tmp_path_factory.mktemp("stage")
    subprocess.run(["make", "-sC", ROOT, "install", f"DESTDIR={stage}", "PREFIX=/opt/cbtrace"],
                   check=True)
    lib = stage / "opt/cbtrace/lib"
    env = {**os.environ, "PKG_CONFIG_PATH": lib / "pkgconfig", "PKG_CONFIG_SYSROOT_DIR": stage}
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "cbtrace"], env=env)

    def compile_installed(source, compiler=("gcc", "-std=c99")):
        program = stage / f"{source.stem}-{compiler[0]}"
        subprocess.run([*compiler, "-Wall", "-Wextra", "-pedantic", "-Werror", source, "-o",
                        program, *flags.split(), f"-Wl,-rpath,{lib}"], check=True)
        return program
    return compile_installed


@pytest.mark.parametrize("compiler", [("gcc", "-std=c99"), ("g++", "-xc++")], ids=["c", "c++"])
def test_the_example_walks_a_capture(compile_installed, compiler):
    lines = subprocess.check_output([compile_installed(EXAMPLE, compiler), CAPTURE], text=True)
    assert "\n    Filter::run: 2000 calls, the worst 150000 ns\n" in lines
    assert "\n500 x write in Voice::render\n" in lines


@pytest.mark.bpf
def test_the_example_traces_a_process(compile_installed, start, cleanup):
    target = start("recorded.c", 50)
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    example = cleanup.enter_context(
        Process([compile_installed(EXAMPLE), target.pid, "mix"], text=True, **pipes))
    assert example.stderr.readline().startswith("tracing")
    target.run()
    output, messages = example.communicate("\n", PATIENCE)
    assert output.startswith("mix: 50 calls") and "50 x write in mix" in output
    assert (example.returncode, messages) == (0, "")


@pytest.mark.bpf
def test_a_trace_leaves_its_hosts_descriptor_limit_alone(compile_installed, start, cleanup):
    target = start("recorded.c", 1)
    command = ["prlimit", "--nofile=1000:4000", compile_installed(EXAMPLE), target.pid, "mix"]
    example = cleanup.enter_context(
        Process(command, text=True, stdin=subprocess.PIPE, stderr=subprocess.PIPE))
    assert example.stderr.readline().startswith("tracing")
    assert resource.prlimit(example.pid, resource.RLIMIT_NOFILE) == (1000, 4000)


def test_the_manuals_program_converts_a_capture(compile_installed, tmp_path):
    source = tmp_path / "convert.c"
    source.write_text(re.search("```c\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S)[1])
    program = compile_installed(source)
    failed = subprocess.run([program], cwd=tmp_path, capture_output=True, text=True)
    assert (failed.returncode, failed.stdout, failed.stderr.count("\n")) == (1, "", 1)
    (tmp_path / "run.cbt").symlink_to(CAPTURE)
    subprocess.run([program], cwd=tmp_path, check=True)
    assert "Voice::render" in (tmp_path / "run.html").read_text()
