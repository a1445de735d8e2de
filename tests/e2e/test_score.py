"""The corpus's grades, and the check of kept captures. Nothing here needs privilege."""
import shutil
import subprocess
import sys

import pytest

from helpers import CBTRACE, ROOT

sys.path.insert(0, str(ROOT / "tests/corpus"))

import grades  # noqa: E402
from cases import CASES  # noqa: E402
from grades import PARTLY, RIGHT, UNGRADED, UNKNOWN, WRONG  # noqa: E402


def score(*args):
    return subprocess.run(["env", f"CBTRACE={CBTRACE}", ROOT / "scripts/score", *args],
                          capture_output=True, text=True)


def problems(text):
    """From KIND or KIND:NAME, with blanks between."""
    parts = (word.partition(":") for word in text.split())
    return [{"kind": kind, "blame": {"name": name or None}} for kind, _, name in parts]


def grade(case, misses, status, found="", risks="", period_ms=0):
    report = {"verdict": {"status": status, "problems": problems(found), "risks": problems(risks)},
              "roots": [{"period_ns": period_ms * 1e6, "periods": []}], "pipelines": []}
    return grades.grade(CASES[case], {"misses": misses, "stretch": 1}, report)


@pytest.mark.parametrize("case, status, found, risks, expected", [
    ("mutex", "glitched", "lock:editor slow_code:player", "", RIGHT),
    ("mutex", "glitched", "lock", "", PARTLY),
    ("mutex", "glitched", "waiting:editor", "", PARTLY),
    ("mutex", "glitched", "steal lock:editor", "", PARTLY),
    ("mutex", "glitched", "unexplained lock:editor", "", PARTLY),
    ("mutex", "at_risk", "", "lock:editor", PARTLY),
    ("mutex", "glitched", "unexplained", "", UNKNOWN),
    ("mutex", "unknown", "", "", UNKNOWN),
    ("mutex", "glitched", "lock:meters lock:editor", "", WRONG),
    ("mutex", "glitched", "preempted:editor", "", WRONG),
    ("mutex", "glitched", "steal", "", WRONG),
    ("mutex", "at_risk", "", "no_realtime:meters", WRONG),
    ("mutex", "clean", "", "", WRONG),
    ("jalv-spike", "glitched", "slow_code:jalv", "", PARTLY),
    ("dry-ring-unlinked", "at_risk", "", "no_realtime:interface starved:interface", RIGHT),
])
def test_grades_of_a_fault(case, status, found, risks, expected):
    assert grade(case, 10, status, found, risks) == expected
    assert grade(case, 0, status, found, risks) == UNGRADED


@pytest.mark.parametrize("misses, found, risks, period_ms, expected", [
    (0, "", "no_realtime", 10.1, RIGHT),
    (2, "steal idle_exit", "", 10, RIGHT),
    (0, "", "", 5, PARTLY),
    (0, "", "", 0, UNKNOWN),
    (0, "unexplained", "", 10, WRONG),
    (0, "", "starved", 10, WRONG),
    (2, "steal slow_code", "", 10, WRONG),
    (2, "preempted", "", 10, UNGRADED),
    (2, "", "", 10, UNGRADED),
])
def test_grades_of_a_healthy_program(misses, found, risks, period_ms, expected):
    status = "glitched" if found else "unknown"
    assert grade("aplay", misses, status, found, risks, period_ms) == expected


@pytest.mark.parametrize("case, message, expected", [
    ("ia32", "a 32-bit process", RIGHT),
    ("overload", "it is idle", WRONG),
    ("overload", "a 32-bit process", UNKNOWN),
])
def test_grades_of_a_refusal(case, message, expected):
    assert grades.grade(CASES[case], {"misses": 10, "refusal": message}, None) == expected


def test_the_bar():
    assert grades.passes([RIGHT] * 9 + [UNKNOWN])
    assert not grades.passes([RIGHT] * 8 + [PARTLY, UNGRADED])
    assert not grades.passes([RIGHT] * 99 + [WRONG])


def test_a_wrong_or_missing_capture_fails(tmp_path):
    result = score("--recorded", "--captures", tmp_path, "mutex")
    assert result.returncode == 1 and "--record mutex" in result.stderr
    shutil.copy(ROOT / "tests/data/synthetic.cbt", tmp_path / "rttime.cbt")  # of another program
    (tmp_path / "rttime.truth").write_text('{"misses": 1, "stretch": 1}')
    result = score("--recorded", "--captures", tmp_path, "rttime")
    assert result.returncode == 1 and "Of 1: 0 right" in result.stdout
