"""What scripts/packages asks of each package manager. The managers are mocks."""
import os
import subprocess

import pytest

from helpers import ROOT

MOCKS = {
    "sudo": 'exec "$@"',
    "dpkg-query": "sed 's/^/installed /' installed",
    "apt-get": 'echo apt-get "$@" >asked',
    "rpm": 'grep -qxF "$4" installed',
    "dnf": 'echo dnf "$@" >asked',
    "pacman": 'if [ "$1" = --deptest ]; then grep -qxF "$2" installed; '
              'else echo pacman "$@" >asked; fi',
}
UBUNTU = "ID=ubuntu\nID_LIKE=debian"


@pytest.fixture
def packages(tmp_path):
    """Gives the words of the command that installs, and the messages."""
    for name, script in MOCKS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    def packages(os_release, installed, *purposes):
        (tmp_path / "os-release").write_text(os_release)
        (tmp_path / "installed").write_text("".join(f"{line}\n" for line in installed))
        (tmp_path / "asked").write_text("")
        env = {"PATH": f"{tmp_path}:{os.environ['PATH']}",
               "CBTRACE_OS_RELEASE": tmp_path / "os-release"}
        result = subprocess.run([ROOT / "scripts/packages", *purposes], cwd=tmp_path, env=env,
                                capture_output=True, text=True, check=True)
        return (tmp_path / "asked").read_text().split(), result.stderr
    return packages


@pytest.mark.parametrize("os_release, manager, names", [
    ("ID=debian", "apt-get", {"bpftool", "libiberty-dev", "g++"}),
    ("ID=fedora", "dnf", {"bpftool", "binutils-devel", "gcc-c++"}),
    ("ID=manjaro\nID_LIKE=arch", "pacman", {"bpf", "binutils", "gcc"}),
])
def test_what_is_missing_is_installed_by_its_own_name(packages, os_release, manager, names):
    asked, messages = packages(os_release, ["clang"], "build", "demo")
    assert asked[0] == manager and names <= set(asked) and "clang" not in asked
    assert "equivalents" not in messages, "each has a name in the table"
    assert packages(os_release, asked + ["clang"], "build", "demo") == ([], "")


@pytest.mark.parametrize("os_release, installed, wanted", [
    (UBUNTU, "linux-tools-common bpftool (= 7.4.0)", True),
    ('ID=linuxmint\nID_LIKE="ubuntu debian"', "linux-tools-common bpftool", True),
    (UBUNTU, "bpftool ", False),
    (UBUNTU, "linux-tools-generic ", False),
])
def test_ubuntus_wrapper_is_not_taken_for_bpftool(packages, os_release, installed, wanted):
    asked, _ = packages(os_release, [installed], "build")
    assert ("linux-tools-generic" in asked) == wanted and "bpftool" not in asked


@pytest.mark.parametrize("os_release, purpose, name", [("ID=gentoo", "build", "libbpf-dev"),
                                                       ("ID=fedora", "deb", "debhelper")])
def test_a_name_that_we_do_not_know_is_left_to_the_user(packages, os_release, purpose, name):
    asked, messages = packages(os_release, [], purpose)
    assert asked == [] and "equivalents" in messages and name in messages
