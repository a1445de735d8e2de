"""Captures: the same report anywhere, named afterwards, merged, filtered, or refused."""
import gzip
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from helpers import CBTRACE, ROOT, SCHEMA, Report, build, cbtrace, total

DATA = ROOT / "tests/data"
EXTENSIONS = "txt json cbt csv csv.gz pb.gz folded svg trace.json prom html".split()
CALLS = 200


def report_of(*args, **options):
    report = Report(cbtrace("report", *args, "-f", "json", **options).stdout)
    SCHEMA.validate(report)
    return report


def outputs(folder, stem):
    return [word for extension in EXTENSIONS for word in ("-o", folder / f"{stem}.{extension}")]


@pytest.fixture
def record(start, trace, tmp_path):
    """record(STEM, OPTION...) traces recorded.c, and gives the path of the capture."""
    def record(stem, *options, program="recorded.c", calls=CALLS):
        path = tmp_path / f"{stem}.cbt"
        trace(start(program, calls), "-c", "process", "--deadline", "20ms", "-c", "mix",
              "-c", "on_message", "--key", "arg0:i64", "--client", "arg1", "--bytes", "arg2",
              "-o", path, *options)
        return path
    return record


def test_every_format_renders_from_a_capture_as_it_did_live(record, tmp_path):
    capture = record("run", "--audit", "all", "--sample", 997, *outputs(tmp_path, "live"))
    report = report_of(capture)
    assert report.node("process")["count"] == CALLS
    assert report["late_calls"] and report["findings"] and report["samples"]
    assert [row["key"] for row in report.node("on_message")["by_key"]] == [-2**63 + 1, 2**63 - 1]
    for source in capture, tmp_path / "live.json":
        cbtrace("report", source, *outputs(tmp_path, "again"))
        for extension in EXTENSIONS:
            again, live = (tmp_path / f"{stem}.{extension}" for stem in ("again", "live"))
            assert again.read_bytes() == live.read_bytes(), extension


@pytest.mark.bpf
def test_a_capture_goes_through_a_pipe():
    capture = cbtrace("-f", "capture", "-c", "process", "--", build("recorded.c"), CALLS,
                      input=b"\n", text=False).stdout
    assert report_of("-", input=capture, text=False).node("process")["count"] == CALLS


def test_a_capture_needs_neither_privilege_nor_the_binaries(record, cleanup):
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    folder.chmod(0o755)
    program = Path(shutil.copy(build("recorded.c"), folder))
    capture = record("run", program=program).read_bytes()
    program.unlink()
    text = subprocess.run([shutil.copy(CBTRACE, folder), "report", "-", "-f", "syscalls"],
                          input=capture, user=65534, group=65534, extra_groups=[], check=True,
                          stdout=subprocess.PIPE).stdout
    assert b"recorded`log_level" in text


def test_a_stripped_programs_frames_are_named_afterwards(record, tmp_path):
    program, stripped = build("recorded.c", flags=["-rdynamic"]), tmp_path / "recorded"
    subprocess.run(["strip", program, "-o", stripped], check=True)
    capture = record("run", program=stripped)
    other_build = build("recorded.c", flags=["-O1"])
    for unhelpful in [], ["--debug-dir", other_build.parent]:
        assert not report_of(capture, *unhelpful).findings(under="log_level")
    named = report_of(capture, "--debug-dir", program.parent)
    [finding] = named.findings(under="log_level")
    assert finding["count"] == CALLS
    own = [frame for frame in finding["stack"] if frame["module"] == "recorded"]
    assert [frame["function"] for frame in own[:3]] == ["log_level", "meter", "mix"]
    meter = own[1]
    assert meter["inlined"] and meter["file"].endswith("recorded.c")
    assert "log_level(" in Path(meter["file"]).read_text().splitlines()[meter["line"] - 1]

    # Laid out as a debuginfod server's files, which is also a tree where no name matches.
    [build_id] = [each["build_id"] for each in named["modules"] if each["name"] == "recorded"]
    served = tmp_path / "server/buildid" / build_id
    served.mkdir(parents=True)
    subprocess.run(["objcopy", "--only-keep-debug", program, served / "debuginfo"], check=True)
    assert report_of(capture, "--debug-dir", tmp_path) == named
    env = {**os.environ, "DEBUGINFOD_URLS": f"file://{tmp_path}/server",
           "DEBUGINFOD_CACHE_PATH": tmp_path / "cache"}
    assert not report_of(capture, env=env).findings(under="log_level")
    assert report_of(capture, "--debuginfod", env=env) == named


def test_real_runs_merge_exactly_and_compare_per_call(record, tmp_path):
    paths = record("short"), record("long", calls=2 * CALLS)
    cbtrace("merge", *paths, "-o", tmp_path / "both.cbt")
    runs, both = [report_of(path) for path in paths], report_of(tmp_path / "both.cbt")
    [finding] = both.findings(under="log_level")
    assert finding["count"] == both.node("process", "mix")["count"] == 3 * CALLS
    durations = [run.node("process")["duration_ns"] for run in runs]
    assert both.node("process")["duration_ns"]["sum"] == total(durations, "sum")
    assert both.node("process")["duration_ns"]["max"] == max(each["max"] for each in durations)
    assert both.node("process")["late"] == sum(run.node("process")["late"] for run in runs)
    changes = cbtrace("diff", *paths).stdout
    assert "process" in changes and "log_level" not in changes


def test_each_window_is_a_report_of_its_own(start, attach):
    target = start("recorded.c", CALLS)
    tracer = attach(target, "-c", "process", "--deadline", "20ms", "-i", "100ms", "-f", "json")
    target.run()
    tracer.finish()
    windows = [report_of("-", input=line) for line in tracer.output.splitlines()]
    assert sum(window.node("process")["duration_ns"]["count"] for window in windows) == CALLS
    assert "several reports" in cbtrace("report", "-", input=tracer.output, status=1).stderr


def test_a_capture_of_format_1_always_opens(tmp_path):
    """A real trace of recorded.c, its path and kernel suffix edited out. Never replace it."""
    report = report_of(DATA / "format-1.cbt")
    assert report.node("process")["count"] == report.node("process", "mix")["count"] == 200
    assert [call["cause"] for call in report["late_calls"]] == ["blocked", "blocked"]
    assert total(report.findings(name="write", under="log_level")) == 200
    assert report.node("on_message")["bytes"] == 20000
    cbtrace("report", DATA / "format-1.cbt", *outputs(tmp_path, "old"))
    assert "clock_nanosleep" in (tmp_path / "old.txt").read_text()


def test_json_rewritten_by_another_program_loads_the_same():
    report = report_of(DATA / "synthetic.cbt")
    report["warnings"].append("a clef: \U0001d11e")
    extended = {**report, "added_later": {"a": [-1, 2.5e30, None, True]}}
    assert report_of("-", input=json.dumps(extended, indent=7)) == report
    assert (cbtrace("report", "-", "-f", "csv", input=json.dumps(extended, sort_keys=True)).stdout
            == cbtrace("report", DATA / "synthetic.cbt", "-f", "csv").stdout)


def test_only_keeps_the_matching_roots():
    report = report_of(DATA / "synthetic.cbt", "--only", "on_*")
    assert [root["name"] for root in report["roots"]] == ["on_socket"]
    assert [finding["name"] for finding in report["findings"]] == ["sendto"]
    assert "audio" in cbtrace("report", DATA / "synthetic.cbt", "--only", "x", status=1).stderr


def test_the_schema_is_strict_and_every_field_is_in_the_manual():
    report = report_of(DATA / "synthetic.cbt")
    report["late_calls"][0]["spans"][0]["surprise"] = 1
    assert not SCHEMA.is_valid(report)
    manual = (ROOT / "docs/json.md").read_text()
    for shape in SCHEMA.schema, *SCHEMA.schema["$defs"].values():
        assert [name for name in shape.get("properties", []) if f"`{name}`" not in manual] == []


def test_obs_csv_converts_to_a_capture_and_back(tmp_path):
    original = DATA / "obs/obs-29.0.2.csv.gz"
    cbtrace("report", original, "-o", tmp_path / "obs.cbt")
    cbtrace("report", tmp_path / "obs.cbt", "-o", tmp_path / "obs.csv.gz")

    def rows(path):
        return [line.split(",")[4:] for line in gzip.open(path, "rt", encoding="utf-8")]
    assert rows(tmp_path / "obs.csv.gz") == rows(original)
    assert report_of(tmp_path / "obs.cbt")["origin"] == "obs_csv"


@pytest.mark.parametrize("content, cause", [
    ((DATA / "synthetic.cbt").read_bytes()[:2000], "cut short"),
    (gzip.compress(b'{"format_version": 2}'), "upgrade cbtrace"),
    (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a cbtrace capture"),
    (gzip.compress(bytes(1 << 20)) * 4096, "not a cbtrace capture"),
    (gzip.compress(b'{"format_version": 1,') + gzip.compress(b" " * (1 << 20)) * 4096, "blanks"),
    (b'{"format_version": 1, "roots": [' + b'{"children": [' * 100000, "deeper than"),
    (b'{"format_version": 1, "new": ' + b"[" * 100000, "deeper than"),
], ids=["cut", "newer", "foreign", "zeros", "blanks", "deep-tree", "deep-json"])
def test_a_bad_file_gets_one_line_and_the_output_stays_whole(content, cause, tmp_path):
    bad, old = tmp_path / "bad.cbt", tmp_path / "old.json"
    bad.write_bytes(content)
    old.write_text("old")
    [line] = cbtrace("report", bad, "-o", old, status=1).stderr.splitlines()
    assert str(bad) in line and cause in line
    assert old.read_text() == "old" and len(os.listdir(tmp_path)) == 2


def test_the_size_limit_counts_decompressed_bytes(tmp_path):
    path = tmp_path / "large.cbt"
    path.write_bytes(gzip.compress(b'{"format_version": 1, "new": [')
                     + gzip.compress(b" " * ((1 << 20) - 2) + b"0,") * 1100)
    assert "1 GiB" in cbtrace("report", path, status=1).stderr
    os.truncate(path, 2 << 30)
    assert "1 GiB" in cbtrace("report", path, status=1).stderr


JSON_START = gzip.compress(b'{"format_version": 1, "roots": [], "new": [')
JSON_MEBIBYTE = gzip.compress(b" " * ((1 << 20) - 2) + b"0,")


def test_too_large_a_file_is_refused_before_it_is_parsed(tmp_path):
    """Parsing would meet the fault at 20 MiB."""
    path, start = tmp_path / "large.cbt", JSON_START + JSON_MEBIBYTE * 20 + gzip.compress(b"?")
    path.write_bytes(start + JSON_MEBIBYTE * 1100)
    assert "1 GiB" in cbtrace("report", path, status=1).stderr


@pytest.mark.parametrize("end, cause", [(JSON_MEBIBYTE[:-20], "cut short"),
                                        (JSON_MEBIBYTE[:10] + b"\xff" * 100, "is damaged")],
                         ids=["cut", "damaged"])
def test_a_large_file_with_a_bad_end_is_refused_for_that(end, cause, tmp_path):
    path = tmp_path / "large.cbt"
    path.write_bytes(JSON_START + JSON_MEBIBYTE * 20 + end)
    assert cause in cbtrace("report", path, status=1).stderr


def test_a_file_that_only_starts_like_a_large_one_is_read_whole(tmp_path):
    path = tmp_path / "dense.cbt"
    loose = gzip.compress(b"0," * (1 << 20) + b'0], "elapsed_ns": 42}', compresslevel=0)
    path.write_bytes(JSON_START + JSON_MEBIBYTE * 20 + loose)
    assert report_of(path)["elapsed_ns"] == 42


@pytest.mark.vm
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_is_read_across_buffers_and_past_a_broken_character(encoding):
    lines = [f"{'x' * (index % 7)}é€\U0001d11e{index} 1" for index in range(20000)]
    text = "\ufeff" + "\r\n".join(["a\ud800b\udc00c 1", *lines])
    folded = cbtrace("report", "-", "-f", "folded", text=False,
                     input=text.encode(encoding, "surrogatepass")).stdout
    assert set(folded.decode().splitlines()) == {"a?b?c 1", *lines}


@pytest.mark.parametrize("format", ["summary", "html"])
def test_every_report_for_people_warns_of_distortion(format, tmp_path):
    path, report = tmp_path / "short.json", report_of(DATA / "synthetic.cbt")
    warning = "audio is so short that the probes distort it"
    for overhead_ns, warned in (1, False), (5000000, True):
        report.node("audio")["overhead_ns"] = overhead_ns
        path.write_text(json.dumps(report))
        assert (warning in cbtrace("report", path, "-f", format).stdout) == warned


def test_memory_is_in_proportion_to_the_stacks(tmp_path):
    stacks, path = 20000, tmp_path / "many.json"
    frames = [{"function": f"level{depth}", "module": "m", "address": depth} for depth in range(19)]
    path.write_text(json.dumps({"format_version": 1, "roots": [{"id": 0}], "findings": [
        {"node": 0, "name": "write", "count": 1, "stack": [{"function": f"leaf{index}"}, *frames]}
        for index in range(stacks)]}))
    limit = (64 << 20) + 4096 * stacks
    subprocess.run(["prlimit", f"--data={limit}", CBTRACE, "report", path,
                    "-o", tmp_path / "many.cbt"], check=True)
    assert len(json.load(gzip.open(tmp_path / "many.cbt"))["findings"]) == stacks
