"""What compilers, linkers and packagers do to a program, and files that are damaged or hostile."""
import functools
import http.server
import os
import platform
import random
import re
import shutil
import struct
import subprocess
import threading
from pathlib import Path

import pytest

from helpers import PROGRAMS, build, build_library, cbtrace, functions, symbols, total
from helpers.code import build_id

CALLS = 20
BUILDS = [
    "gcc", "gcc -O0", "gcc -Os", "gcc -flto", "gcc -no-pie -fno-pie", "gcc -static",
    "gcc -static-pie", "gcc -fno-plt", "gcc -fuse-ld=mold",
    "gcc -fuse-ld=mold -no-pie", "gcc -Wl,-z,noseparate-code", "gcc -fpatchable-function-entry=5",
    "clang", "clang -O0", "clang -fuse-ld=lld", "clang -fuse-ld=lld -flto",
    "clang -fuse-ld=lld -no-pie -fno-pie",
]
if shutil.which("ld.gold"):  # binutils 2.44 dropped it
    BUILDS += ["gcc -fuse-ld=gold"]
if platform.machine() == "x86_64":
    BUILDS += ["gcc -fcf-protection", "clang -fcf-protection -fuse-ld=lld", "clang -mretpoline",
               "clang -fpatchable-function-entry=5",
               "gcc -fcf-protection=none -mindirect-branch=thunk -mfunction-return=thunk"]


def program(command="gcc"):
    cc, *flags = command.split()
    return build("binaries.c", cc, flags, [PROGRAMS / "binaries_second.c"])


def run(*command):
    return subprocess.check_output(list(map(str, command)), text=True)


def counts(report, name):
    return sorted(node["count"] for node in report.nodes(name))


def split(folder, command="gcc"):
    """A stripped program, and its debug file in a place where nothing looks."""
    stripped, debug = folder / "engine", folder / "away/engine.debug"
    debug.parent.mkdir()
    run("objcopy", "--only-keep-debug", program(command), debug)
    run("objcopy", "--strip-all", program(command), stripped)
    return stripped, debug


def place_by_build_id(debug, folder):
    digits = build_id(debug)
    path = folder / ".build-id" / digits[:2] / f"{digits[2:]}.debug"
    path.parent.mkdir(parents=True)
    shutil.copy(debug, path)
    return path


def check_named(report):
    [finding] = report.findings(name="getppid")
    frame = finding["stack"][functions(finding).index("helper")]
    assert finding["count"] == CALLS
    assert frame["file"].endswith("binaries.c") and frame["line"] > 0


@pytest.mark.parametrize("command", BUILDS)
def test_every_build_gives_the_same_tree_and_stacks(start, trace, command):
    report = trace(start(program(command)), "-c", "binaries:process", "-c", "binaries:helper")
    for node in report.node("process"), report.node("process", "helper"):
        assert node["count"] == CALLS
        # A call that leaves by the PLT is timed once its caller is known.
        assert node["duration_ns"]["count"] >= CALLS - 1 and not node["abandoned"]
    [finding] = report.findings(name="getppid")
    assert finding["count"] == CALLS
    assert functions(finding)[1:4] == ["helper", "process", "main"]
    assert functions(finding)[-1] == "_start"


@pytest.mark.parametrize("command", ["gcc", "gcc -flto", "gcc -static", "clang -fuse-ld=lld"])
def test_clones_aliases_ifuncs_and_statics(start, trace, command):
    names = ["cloned", "public_name", "__internal_name", "mix", "twin"]
    report = trace(start(program(command)), *(f"-cbinaries:{name}" for name in names))
    assert counts(report, "cloned") == counts(report, "public_name") == [CALLS]
    assert sum(counts(report, "mix")) == CALLS
    assert counts(report, "twin") == [CALLS, 2 * CALLS]
    assert total(report.findings(name="getuid", under="public_name")) == CALLS


@pytest.mark.parametrize("strip", [[], ["-s"]], ids=["symtab", "dynsym"])
def test_every_version_of_a_symbol(start, trace, strip):
    script = f"-Wl,--version-script={PROGRAMS / 'versions.map'}"
    library = build_library("versions.c", flags=["-DLIBRARY", script, *strip])
    assert counts(trace(start("versions.c", libs=[library]), "-c", "render"), "render") == [1, 3]


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_only_a_partly_inlined_function_is_warned_of(start, trace, cc):
    report = trace(start(program(cc)), "-c", "sometimes_inlined", "-c", "binaries:process")
    assert counts(report, "sometimes_inlined") == [CALLS]
    assert re.findall(r"(\w+) is partly inlined", report.messages) == ["sometimes_inlined"]


def test_a_stripped_function_by_address_borrows_no_name(start, trace, tmp_path):
    command = "gcc -Wl,--export-dynamic-symbol=helper"
    stripped, _ = split(tmp_path, command)
    report = trace(start(stripped), "-c", f"engine:{symbols(program(command))['process']:#x}")
    [root] = report["roots"]
    [finding] = report.findings(name="getppid")
    assert root["count"] == CALLS and root["duration_ns"]["count"] >= CALLS - 1
    assert functions(finding)[1:4] == ["helper", None, None]


@pytest.mark.parametrize("command", ["gcc", "gcc -Wl,--build-id=none"])
@pytest.mark.parametrize("folder", [".", ".debug"])
def test_a_debug_file_by_debuglink(start, trace, tmp_path, command, folder):
    stripped, debug = split(tmp_path, command)
    run("objcopy", f"--add-gnu-debuglink={debug}", stripped)
    (tmp_path / folder).mkdir(exist_ok=True)
    shutil.move(debug, tmp_path / folder)
    check_named(trace(start(stripped), "-c", "engine:process"))


def test_debug_data_that_dwz_has_moved_to_a_shared_file(start, trace, tmp_path):
    copies = [shutil.copy(program(), tmp_path / name) for name in ("engine", "other")]
    run("dwz", "-m", tmp_path / "shared.debug", "-M", "shared.debug", *copies)
    assert ".gnu_debugaltlink" in run("readelf", "-SW", copies[0])
    check_named(trace(start(tmp_path / "engine"), "-c", "engine:process"))


def test_a_debug_file_by_build_id(start, trace, tmp_path):
    stripped, debug = split(tmp_path)
    place_by_build_id(debug, tmp_path / "debug")
    check_named(trace(start(stripped), "-c", "engine:process", "--debug-dir", tmp_path / "debug"))


def test_a_debug_file_that_only_the_target_can_see(start, trace, tmp_path):
    root = tmp_path / "root"
    root.mkdir()
    _, debug = split(root, "gcc -static")
    place_by_build_id(debug, root / "usr/lib/debug")
    target = start(Path("/engine"), prefix=["chroot", root])
    check_named(trace(target, "-c", "engine:process"))


@pytest.mark.bpf
@pytest.mark.parametrize("command", ["gcc", "gcc -Wl,--build-id=none"])
@pytest.mark.parametrize("impostor", ["another build", "pipe"])
def test_a_wrong_debug_file_is_not_believed(start, tmp_path, command, impostor):
    stripped, debug = split(tmp_path, command)
    run("objcopy", f"--add-gnu-debuglink={debug}", stripped)
    if impostor == "pipe":
        os.mkfifo(tmp_path / debug.name)
    else:
        run("objcopy", "--only-keep-debug", program(f"{command} -O0"), tmp_path / debug.name)
    assert "helper" in cbtrace("-p", start(stripped).pid, "-c", "engine:helper", status=1).stderr


class DebugServer(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        self.server.asked.append(self.path)


def test_debuginfod_is_asked_only_on_request(start, trace, tmp_path, cleanup, monkeypatch):
    stripped, debug = split(tmp_path)
    served = tmp_path / "served/buildid" / build_id(debug)
    served.mkdir(parents=True)
    shutil.move(debug, served / "debuginfo")
    server = cleanup.enter_context(http.server.HTTPServer(
        ("127.0.0.1", 0), functools.partial(DebugServer, directory=tmp_path / "served")))
    server.asked = []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    cleanup.callback(server.shutdown)
    monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    spec = f"engine:{symbols(program())['process']:#x}"

    assert not trace(start(stripped), "-c", spec).findings(under="helper")
    assert not server.asked
    check_named(trace(start(stripped), "-c", spec, "--debuginfod"))


def test_a_shared_debug_file_that_is_a_pipe_is_not_opened(start, trace, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link").write_bytes(os.fsencode(tmp_path / "pipe") + b"\0" + b"\1" * 20)
    run("objcopy", f"--add-section=.gnu_debugaltlink={tmp_path / 'link'}", program(),
        tmp_path / "engine")
    report = trace(start(tmp_path / "engine"), "-c", "engine:process")
    assert total(report.findings(name="getppid", under="helper")) == CALLS


def test_symbol_and_file_names_stay_text(start, trace, tmp_path):
    hostile = tmp_path / "en gine\x1b[31m (deleted).x"
    run("objcopy", "--redefine-sym=helper=help\x1b]0;x\x07er", program(), hostile)
    report = trace(start(hostile), "-c", "process", "-c", "help*er", "-f", "tree,syscalls")
    assert report.node("process")["children"][0]["count"] == CALLS
    assert not set(report.output + report.messages) & {"\x1b", "\x07"}


@pytest.mark.parametrize("seed", range(6))
def test_damaged_debug_data_changes_no_count(start, trace, tmp_path, seed):
    image, chance = bytearray(program().read_bytes()), random.Random(seed)
    sections = run("readelf", "-SW", program())
    for offset, size in re.findall(r"\.debug_\w+ +PROGBITS +\w+ (\w+) (\w+)", sections):
        for _ in range(4):
            image[int(offset, 16) + chance.randrange(int(size, 16))] = chance.randrange(256)
    (tmp_path / "engine").write_bytes(image)
    (tmp_path / "engine").chmod(0o755)
    report = trace(start(tmp_path / "engine"), "-c", "engine:process")
    assert total(report.findings(name="getppid", under="helper")) == CALLS


@pytest.mark.parametrize("table, count", [(0, 0), (2**63, 40), (64, 0), (64, 0xfe00)])
def test_a_program_with_no_sound_section_table_is_traced(start, trace, tmp_path, table, count):
    image = bytearray(program().read_bytes())
    struct.pack_into("<Q", image, 0x28, table)
    struct.pack_into("<H", image, 0x3c, count)
    (tmp_path / "engine").write_bytes(image)
    (tmp_path / "engine").chmod(0o755)
    [finding] = trace(start(tmp_path / "engine"), "-c", "libc:getppid").findings(name="getppid")
    assert finding["count"] == CALLS
    assert functions(finding)[:2] == ["getppid", None]
    if not table:
        assert "__libc_start_main" in functions(finding)
