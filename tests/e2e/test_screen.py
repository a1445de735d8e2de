"""The short report on a terminal, and the section for a bug report."""
import copy
import gzip
import json
import re
import resource

import pytest

from helpers import CBTRACE, ROOT, cbtrace
from helpers.studio import Studio
from helpers.terminal import Terminal

CAPTURE = ROOT / "tests/data/synthetic.cbt"
GRAPH = ROOT / "tests/fuzz/seeds/capture/graph.json"
OTHER_FILES = [GRAPH, ROOT / "tests/data/obs/obs-29.0.2.csv.gz",
               ROOT / "tests/fuzz/seeds/folded/plain", ROOT / "tests/fuzz/seeds/log/plain"]
WINDOW = r"^\[[\d:.]+\] (?:glitched|at risk|clean|unknown): \d+ calls?"


@pytest.fixture
def on_terminal(cleanup):
    def on_terminal(*args, prefix=()):
        terminal = cleanup.enter_context(Terminal([*prefix, CBTRACE, *args], {"NO_COLOR": "1"}))
        assert terminal.finish() == 0, terminal.screen
        # Messages and the progress line are standard error's.
        lines = [line.rpartition("\r")[2].replace("\x1b[K", "")
                 for line in terminal.screen.split("\r\n")]
        return "\n".join(line for line in lines if not line.startswith("cbtrace: "))
    return on_terminal


def assert_short(text):
    lines = text.splitlines()
    assert sum(max(1, -(-len(line) // 80)) for line in lines) <= 40, text
    assert "-f all" in lines[-1]


def test_a_terminal_gets_the_verdict_and_a_pipe_the_sections(on_terminal):
    text = on_terminal("report", CAPTURE)
    assert_short(text)
    for words in ("Verdict: glitched", "a lock held by loader", "Advice: Do not wait",
                  "Lost (stacks): 7", "-f bug"):
        assert words in text
    piped = cbtrace("report", CAPTURE).stdout
    assert "Distribution" in piped and "To see more" not in piped


@pytest.mark.parametrize("path", OTHER_FILES, ids=["graph", "csv", "folded", "log"])
def test_every_kind_of_file_fits(on_terminal, path):
    text = on_terminal("report", path)
    assert_short(text)
    assert len(text.splitlines()) > 4


def test_a_crowded_report_fits_and_says_that_it_is_cut(on_terminal, tmp_path):
    report = json.loads(GRAPH.read_text())
    quiet = {**copy.deepcopy(report["graphs"][0]), "name": "quiet" * 30}
    report["graphs"] += [quiet] * 30
    report["warnings"] = [f"{number} {'long ' * 200}" for number in range(300)]
    (tmp_path / "crowded.json").write_text(json.dumps(report))
    text = on_terminal("report", tmp_path / "crowded.json")
    assert_short(text)
    assert "Verdict: glitched" in text and "Advice:" in text and "did not fit" in text


@pytest.mark.parametrize("options", [["-f", "text"], ["-f", "all"], ["--hist", "duration"],
                                     ["-o", "/dev/stdout"]])
def test_a_terminal_gets_what_was_asked_for(on_terminal, options):
    assert "Distribution" in on_terminal("report", CAPTURE, *options)


def test_all_is_every_section():
    named = cbtrace("report", CAPTURE, "-f", "summary,tree,quantize,syscalls,late,stats,bug")
    assert cbtrace("report", CAPTURE, "-f", "all").stdout == named.stdout


def test_the_bug_section_has_what_maintainers_ask_for():
    report = json.loads(gzip.decompress(CAPTURE.read_bytes()))
    thread = report["threads"][0]
    text = cbtrace("report", CAPTURE, "-f", "bug").stdout
    assert "Verdict: glitched" in text and "a lock held by loader" in text
    assert f"tid {thread['tid']}): {thread['policy']}, priority {thread['priority']}" in text
    assert re.search(f"^Kernel +{re.escape(report['machine']['kernel'])}", text, re.M)
    graph = json.loads(GRAPH.read_text())["graphs"][0]
    assert (f"quantum {graph['quantum']}, rate {graph['rate']} Hz"
            in cbtrace("report", GRAPH, "-f", "bug").stdout)


@pytest.mark.bpf
def test_the_bug_section_has_the_targets_own_limits(start):
    target = start("watched.c")
    resource.prlimit(target.pid, resource.RLIMIT_MEMLOCK, (12288, 12288))
    text = cbtrace("-p", target.pid, "-c", "process", "-d", "100ms", "-f", "bug").stdout
    assert "rlimit_memlock 12288\n" in text


@pytest.mark.bpf
@pytest.mark.parametrize("options", [[], ["--cumulative"]], ids=["windows", "cumulative"])
def test_each_window_is_a_line_or_two_and_the_run_a_screen(start, on_terminal, options):
    target = start("watched.c")
    target.go()
    text = on_terminal("-p", target.pid, "-i", "300ms", "-d", "1500ms", *options)
    windows, _, last = text.partition("\n\n")
    assert re.fullmatch(rf"({WINDOW}.*\n(  .*\n)?)+", windows + "\n", re.M), text
    assert_short(last)
    assert "Verdict: " in last


@pytest.mark.bpf
def test_a_named_callback_keeps_the_sections(start, on_terminal):
    target = start("watched.c")
    target.go()
    assert "Distribution" in on_terminal("-p", target.pid, "-c", "process", "-d", "500ms")


@pytest.mark.bpf
@pytest.mark.apps
def test_the_whole_machine(cleanup, on_terminal):
    studio = cleanup.enter_context(Studio())
    studio.start_server("jack")
    studio.add_chain("synth", "reverb")
    text = on_terminal("-a", "-d", "1s", prefix=studio.inside)
    assert_short(text)
    assert re.search(r"xruns? in \d+ cycles", text)
    text = on_terminal("-a", "-d", "1s", "-f", "bug", prefix=studio.inside)
    assert re.search(r"^Server +JACK .*quantum 1024, rate 48000", text, re.M)
    for name in "synth", "reverb":
        assert re.search(rf" {name} \(pid \d+, tid \d+\): SCHED_FIFO, priority \d+$", text, re.M)
