"""`make install` and `make uninstall`."""
import re
import subprocess

import pytest

from helpers import ROOT


def output(*command):
    return subprocess.check_output(command, text=True)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture
def make(tmp_path):
    return lambda goal: output("make", "-sC", ROOT, goal, f"DESTDIR={tmp_path}/a b", "PREFIX=/opt")


@pytest.fixture
def prefix(make, tmp_path):
    make("install")
    return tmp_path / "a b/opt"


def test_uninstall_removes_all_that_install_made_and_no_more(make, prefix):
    assert files_in(prefix) >= {
        "bin/cbtrace", "include/cbtrace/cbtrace.h", "lib/libcbtrace.so", "lib/libcbtrace.so.0",
        "lib/pkgconfig/cbtrace.pc", "share/man/man1/cbtrace.1",
        "lib/systemd/system/cbtrace.service", "lib/systemd/system/cbtrace@.service",
        "share/bash-completion/completions/cbtrace", "share/zsh/site-functions/_cbtrace"}
    (prefix / "include/cbtrace/mine.h").touch()
    make("uninstall")
    assert files_in(prefix) == {"include/cbtrace/mine.h"}
    assert not (prefix / "share/doc/cbtrace").exists()


def test_the_manual_is_installed_where_the_man_page_says_with_all_its_pages(prefix):
    assert "share/doc/cbtrace" in (prefix / "share/man/man1/cbtrace.1").read_text()
    wanted = {f"docs/{name}" for name in files_in(ROOT / "docs")} - {"docs/cbtrace.1"}
    assert files_in(prefix / "share/doc/cbtrace") == wanted | {"README.md"}


def test_pkg_config_names_the_prefix_and_the_version(prefix):
    pc_file = prefix / "lib/pkgconfig/cbtrace.pc"
    assert "libdir=/opt/lib\n" in pc_file.read_text()
    version = re.search(r"Version: (\d+\.\d+\.\d+)", pc_file.read_text())[1]
    assert version in output(prefix / "bin/cbtrace", "--version").split()


def test_the_library_exports_its_headers_functions_and_nothing_else(prefix):
    headers = "".join(path.read_text() for path in (prefix / "include/cbtrace").iterdir())
    declared = set(re.findall(r"^(?!typedef)\w.*?\b(cbt_\w+)\(", headers, re.MULTILINE))
    table = output("nm", "-Dj", "--defined-only", prefix / "lib/libcbtrace.so")
    assert {name.split("@")[0] for name in table.split()} - {"CBTRACE_0"} == declared


def test_the_library_neither_prints_nor_exits(prefix):
    table = output("nm", "-Dj", "--undefined-only", prefix / "lib/libcbtrace.so")
    used = {name.split("@")[0] for name in table.split()}
    assert "malloc" in used
    assert not used & {"printf", "puts", "putchar", "perror", "stdout"}


@pytest.mark.parametrize("compiler", [["gcc", "-xc", "-std=c99"], ["g++", "-xc++"]], ids=str)
def test_each_header_stands_alone(prefix, compiler):
    output(*compiler, "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only",
           f"-I{prefix}/include", *(prefix / "include/cbtrace").iterdir())
