"""OBS's log, as users post it."""
import re

import pytest

from helpers import ROOT, cbtrace

TABLES = (ROOT / "tests/data/obs/obs-29.0.2.txt").read_text()
SKIPPED = "Video stopped, number of skipped frames due to encoding lag: 3/90 (3.3%)"


@pytest.fixture
def log(tmp_path):
    def log(tables=TABLES, stamp="20:15:07.412: ", end="\n", encoding="utf-8"):
        # The tables lie beyond the part of a file that tells its format.
        lines = ["CPU Speed: 3000", *["A source was added"] * 5000, SKIPPED, *tables.splitlines()]
        path = tmp_path / "log.txt"
        path.write_bytes("".join(stamp + line + end for line in lines).encode(encoding))
        return path
    return log


@pytest.mark.parametrize("saved", [{}, {"end": "\r\n"}, {"end": " \n\n"}, {"encoding": "utf-16"},
                                   {"encoding": "utf-8-sig"}, {"stamp": "08:15:07 PM.412: "},
                                   {"tables": re.sub(r"\xa0(?!ms\))", " ", TABLES)},
                                   {"tables": TABLES.replace("=0.", "=0,")},
                                   {"tables": TABLES.replace("\n ┣", "\nA note: 1\n ┣")}])
def test_the_tree_is_what_obs_logged(log, saved):
    assert cbtrace("report", log(**saved), "-f", "tree").stdout == TABLES


def test_the_summary_has_the_lost_frames_and_says_what_is_missing(log):
    text = cbtrace("report", log()).stdout
    assert text.startswith(TABLES)
    assert SKIPPED in text and "only summary figures" in text


def test_the_faults_of_obs_are_mended(log):
    text = cbtrace("report", log("""== Profiler Results ===
idle: min=1.84467e+16 ms, median=0 ms, max=0 ms, 99th percentile=0 ms
steady: min=1 ms, median=0 ms, max=3 ms, 99th percentile=2 ms""")).stdout
    assert "idle: never ran\nsteady: min=1\xa0ms, median=2\xa0ms" in text
    assert "rows may be missing" in text


@pytest.mark.parametrize("command", [["report", "-f", "json"], ["report", "-f", "quantize"],
                                     ["report", "-o", "{}.html"], ["diff", "{}"],
                                     ["merge", "{}", "-o", "{}.cbt"]])
def test_what_needs_more_than_figures_is_refused(log, command):
    path = log()
    result = cbtrace(command[0], path, *[word.format(path) for word in command[1:]], status=1)
    assert "only summary figures" in result.stderr and not result.stdout
    assert list(path.parent.iterdir()) == [path]


def test_a_log_passes_no_gate(log):
    assert "OBS log" in cbtrace("check", log(), "--fail-on", "p99>1s", status=3).stdout


@pytest.mark.parametrize("tables, words", [
    ("", "close OBS"), (TABLES * 2, "second run"),
    (TABLES.replace("max=", "most="), "does not hold the profiler's figures"),
    (TABLES.replace("\n   ┣", "\n ┣"), "blanks were lost")],
    ids=["running", "two", "edited", "squeezed"])
def test_a_bad_log_is_refused_with_its_cause(log, tables, words):
    assert words in cbtrace("report", log(tables), status=1).stderr
