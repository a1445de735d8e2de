"""scripts/e2e runs a test again after a failed timing assertion, and after nothing else."""
import subprocess

import pytest

from helpers import PATIENCE, ROOT

HEAD = """
from pathlib import Path
import pytest
from helpers import cbtrace, timing

@pytest.fixture
def first():
    with open(Path(__file__).with_name("runs"), "a") as runs:
        runs.write("x")
        return runs.tell() == 1

@pytest.fixture
def bad_teardown():
    yield
    assert False
"""
MARKED = "@pytest.mark.timing\ndef test(first, request):\n"
STALLS_ONCE = "    with timing(): assert not first\n"

CASES = {
    "a stall": (MARKED + STALLS_ONCE, 0, 2),
    "always too slow": (MARKED + "    with timing(): assert False\n", 1, 3),
    "a race": ("def test(first): assert not first\n", 1, 1),
    "a wrong count in a marked test": (MARKED + "    assert not first\n", 1, 1),
    "a wrong count after a stall": (MARKED + STALLS_ONCE + "    assert not first\n", 1, 1),
    "a wrong count elsewhere": (MARKED + STALLS_ONCE + "def test_other(): assert False\n", 1, 1),
    "a bad teardown": (MARKED + STALLS_ONCE + "    request.getfixturevalue('bad_teardown')", 1, 1),
    "a bad exit in the block": (MARKED + "    with timing(): cbtrace('--no-such-option')\n", 1, 1),
    "an error in the block": (MARKED + "    with timing(): 1 / 0\n", 1, 1),
    "no stall was seen": (MARKED + "    with timing(only_if=False): assert not first\n", 1, 1),
    "no mark": ("def test(first):\n" + STALLS_ONCE, 1, 1),
}


@pytest.mark.parametrize("case", CASES)
def test_what_is_run_again(tmp_path, monkeypatch, case):
    source, status, runs = CASES[case]
    folder = tmp_path / "tests/e2e"
    folder.mkdir(parents=True)
    (tmp_path / "pytest.ini").symlink_to(ROOT / "pytest.ini")
    (folder / "conftest.py").symlink_to(ROOT / "tests/e2e/conftest.py")
    (folder / "test_case.py").write_text(HEAD + source)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests/e2e"))
    result = subprocess.run([ROOT / "scripts/e2e", folder], timeout=PATIENCE)
    assert (result.returncode, len((folder / "runs").read_text())) == (status, runs)
