"""Folded stacks and pprof: one view, whose totals are the roots'."""
import gzip
import re

import pytest

from helpers import cbtrace
from helpers.documents import MS, US, document, export, finding, hist, node, stack, synth
from helpers.readers import folded_stacks, output_of, pprof_stacks, speedscope_stacks

PPROF_PROTO = "/usr/share/gocode/src/github.com/google/pprof/proto"
WRITE = "process;log_line;flush;write;[syscall write(eventfd)]"
SYNTH_WALL = {"process": 55 * MS, "process;mix": 40 * MS, WRITE: 5 * MS}


@pytest.fixture
def fold(tmp_path):
    return lambda source, *options: folded_stacks(export(tmp_path, source, ".folded", *options))


def test_findings_come_out_of_self_time(fold):
    assert fold(synth()) == SYNTH_WALL


def test_pprof_has_each_measure(tmp_path):
    path = export(tmp_path, synth(), ".pb.gz")
    assert pprof_stacks(path, "wall") == SYNTH_WALL
    assert pprof_stacks(path, "oncpu") == {**SYNTH_WALL, "process": 26 * MS}
    assert pprof_stacks(path, "blocked") == {"process": 17 * MS}
    assert pprof_stacks(path, "calls") == {"process": 100, "process;mix": 100, WRITE: 100,
                                           "process;mix;grow;malloc;[alloc malloc]": 300}


def test_pprof_has_units_mappings_and_inlined_lines(tmp_path):
    path = export(tmp_path, synth(), ".pb.gz")
    raw = output_of("go", "tool", "pprof", "-raw", path)
    assert "calls/count wall/nanoseconds[dflt] oncpu/nanoseconds blocked/nanoseconds" in raw
    assert "/opt/synth ab12cd34" in raw
    assert re.search(r"M=1 flush synth.c:6\b.*\n +log_line synth.c:9\b.*\n +process synth.c:7", raw)
    decoded = output_of("protoc", f"-I{PPROF_PROTO}", "--decode=perftools.profiles.Profile",
                        "profile.proto", input=gzip.decompress(path.read_bytes()))
    assert "duration_nanos: 1000000000" in decoded
    assert "system_name" not in decoded
    assert not re.search(r"^ *\d+[: ]", decoded, re.M), "a field that the proto does not know"


@pytest.mark.apps
def test_speedscope(tmp_path):
    assert speedscope_stacks(export(tmp_path, synth(), ".folded")) == SYNTH_WALL
    # Of a pprof location, it takes only the function that the others are inlined in.
    assert speedscope_stacks(export(tmp_path, synth(), ".pb.gz")) == {
        frames.replace("log_line;flush;", ""): ns for frames, ns in SYNTH_WALL.items()}


def test_claims_past_the_self_time_shrink(fold):
    assert fold(document(
        [node(0, "process", (1000, 1), children=[node(1, "mix", (400, 1))])],
        findings=[finding(0, "syscall", "read", 1, 900, stack("a", "process")),
                  finding(0, "fault", "major", 1, 300, stack("b", "process"))],
        sample_period_ns=MS, samples=[{"node": 1, "count": 3, "stack": stack("c", "mix")},
                                      {"node": 1, "count": 1, "stack": stack("d", "mix")}],
    )) == {"process;a;[syscall read]": 450, "process;b;[fault major]": 150,
           "process;mix;c": 300, "process;mix;d": 100}


def test_samples_inside_a_syscall_do_not_count_it_again(fold):
    writing = stack("write", "process")
    assert fold(document(
        [node(0, "process", (1000, 1))], findings=[finding(0, "syscall", "write", 1, 250, writing)],
        sample_period_ns=100, samples=[{"node": 0, "count": 3, "stack": writing}],
    )) == {"process": 700, "process;write": 50, "process;write;[syscall write]": 250}


def test_a_lock_and_its_futex_are_timed_once(fold):
    wait = stack("lock", "process")
    source = document([node(0, "process", (1000, 1))], audit=["syscalls", "locks"], findings=[
        finding(0, "lock", "pthread_mutex_lock", 1, 310, wait),
        finding(0, "syscall", "futex", 1, 300, wait)])
    assert fold(source) == {"process": 700, "process;lock;[syscall futex]": 300}
    source.update(audit=["locks"], findings=source["findings"][:1])
    assert fold(source) == {"process": 690, "process;lock;[lock pthread_mutex_lock]": 310}


def test_what_happens_between_callbacks_is_only_counted(tmp_path, fold):
    source = document([node(0, "process", (1000, 1))], findings=[
        finding(0, "syscall", "poll", 7, 9 * MS, stack("wait", "main"), scope="between")])
    assert fold(source) == {"process": 1000}
    assert pprof_stacks(export(tmp_path, source, ".pb.gz"), "calls") == {
        "process": 1, "[between callbacks];main;wait;[syscall poll]": 7}


def test_scopes_do_not_repeat_the_frames_around_them(fold):
    outer = ["loop", "libc.so.6`start_thread", "libc.so.6`clone"]
    assert fold(document(
        [node(0, "frame", (100, 1), kind="scope",
              children=[node(1, "draw", (50, 1), kind="scope")])],
        findings=[finding(0, "syscall", "read", 1, 10, stack("tick", *outer)),
                  finding(1, "syscall", "ioctl", 1, 20, stack("flush", "render", *outer)),
                  finding(1, "syscall", "write", 1, 5, [])],
    )) == {"frame": 40, "frame;loop;tick;[syscall read]": 10, "frame;draw": 25,
           "frame;draw;render;flush;[syscall ioctl]": 20,
           "frame;draw;[unknown stack];[syscall write]": 5}


def test_namesakes_and_semicolons(fold):
    assert fold(document([
        node(0, "run", (5, 1), module="eq.so"), node(1, "run", (7, 1), module="reverb.so"),
        node(2, "a;b", (1, 1)), node(3, "a;b", (2, 1), oncpu_ns=hist((1, 1))),
    ])) == {"eq.so`run": 5, "reverb.so`run": 7, "a:b": 3}


@pytest.mark.parametrize("text", [
    "main;work 3\nmain;std::map<int, int>::at 4\nmain;work 2\n",
    "\ufeff\r\n# by perf\r\nmain;work\t5.0 \r\n\r\nmain; std::map<int, int>::at  4\r\nidle 0",
    '"main;work 5"\r"main;std::map<int, int>::at" 4\r',
])
def test_other_tools_stacks_are_samples(tmp_path, text):
    source = tmp_path / "perf.txt"
    source.write_bytes(text.encode())
    expected = {"main;work": 5, "main;std::map<int, int>::at": 4}
    assert folded_stacks(export(tmp_path, source, ".folded")) == expected
    assert pprof_stacks(export(tmp_path, source, ".pb.gz"), "samples") == expected


def test_a_period_turns_samples_into_time(tmp_path):
    source = tmp_path / "perf.folded"
    source.write_text("main;work 5\n")
    timeless = output_of("go", "tool", "pprof", "-raw", export(tmp_path, source, ".pb.gz"))
    assert "nanoseconds" not in timeless
    path = export(tmp_path, source, ".pb.gz", "--period", "250us")
    assert pprof_stacks(path, "wall") == {"main;work": 1250 * US}


@pytest.mark.parametrize("text, message", [
    ("a;b 1\r\n\r\na;c\r\n", 'line 3: "a;c" does not end in a weight'),
    ("a;b 1\na;c 1,234\n", "line 2"),
    ("a;b 1\na;c -4\n", "line 2"),
    ("a;b 1\na 99999999999999999999\n", "line 2: the weights add up"),
    ("a;b 1 2\na;c 3 4\n", "differential"),
    ("a;" * 5000 + "b 1\n", "frames deep"),
], ids=range(6))
def test_bad_folded_stacks_are_refused(text, message):
    assert message in cbtrace("report", "-", "-f", "folded", input=text, status=1).stderr
