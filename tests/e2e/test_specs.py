"""Every form of SPEC, breakdowns by argument, and OBS's scopes."""
import pytest
from pytest import approx

from helpers import build, build_library, cbtrace, symbols, total

pytestmark = pytest.mark.bpf
MS = 1_000_000


def rows(node, table="by_key", field="count"):
    return {row[table[3:]]: row[field] for row in node[table]}


def counts(nodes):
    return [(node["name"], node["count"]) for node in nodes]


def test_a_span_holds_what_runs_between_its_ends(start, trace):
    report = trace(start("specs.cpp", "spans"), "-c", "frame_begin..frame_end", "--key", "arg0",
                   "-c", "render", "--mark-on", "on_xrun")
    span = report.node("frame_begin..frame_end")
    assert span["duration_ns"]["count"] == span["count"] == 30
    assert span["duration_ns"]["min"] >= 1 * MS
    assert rows(span) == {0: 10, 1: 10, 2: 10}
    assert counts(span["children"]) == [("render", 30)]
    assert total(report.findings(name="getppid")) == 30
    assert [mark["text"] for mark in report["marks"]] == ["on_xrun"]


@pytest.mark.parametrize("spec", ["usdt:synth:block__begin..block__end",
                                  "usdt:specs:synth:block-begin..block-end"])
def test_usdt_probes_behind_semaphores(start, attach, spec):
    target = start("specs.cpp", "usdt")
    tracer = attach(target, "-c", spec, "--key", "arg0", "--bytes", "arg1", "-c", "render")
    target.run()
    (span,) = tracer.finish()["roots"]
    assert (span["duration_ns"]["count"], span["bytes"]) == (40, 40 * 256)
    assert rows(span) == {-1: 20, 0: 20}
    assert counts(span["children"]) == [("render", 40)]
    target.run()
    assert target.history["semaphore"] == [1, 0]


@pytest.mark.parametrize("source, each", [("arg2", 10), ("ret", 20)])
def test_keys_clients_and_bytes(start, trace, source, each):
    report = trace(start("specs.cpp", "arguments"), "-c", "handle", "--client", "arg0",
                   "--key", "arg1", "--bytes", source, "-f", "stats")
    node = report.node("handle")
    assert node["bytes"] == 40 * each
    assert rows(node) == {-1: 20, 0: 20, 1: 20}
    assert rows(node, field="bytes") == {-1: 0, 0: 20 * each, 1: 20 * each}
    assert rows(node, "by_client") == {"0x7f0000001000": 30, "0x7f0000002000": 30}
    assert "0x7f0000002000" in report.output


def test_keys_past_the_limit_are_counted_in_one_row(start, trace):
    target = start("specs.cpp", "many_keys")
    node = trace(target, "-c", "handle", "--key", "arg1:u64").node("handle")
    (other,) = [row for row in node["by_key"] if row["count"] > 1]
    assert other["label"] == "other"
    assert total(node["by_key"]) == node["count"] == 20000
    keys = {row["key"] for row in node["by_key"] if row is not other}
    assert len(keys) >= 1023 and keys <= {i << 33 for i in range(20000)}


@pytest.mark.parametrize("specs, expected", [
    (["synth::Voice::play"], [("synth::Voice::play", 10), ("synth::Voice::play", 20)]),
    (["synth::Voice::play(float *,int)"], [("synth::Voice::play", 20)]),
    (["specs:_ZN5synth5Voice4playEPd"], [("synth::Voice::play", 10)]),
    (["synth::Voice::operator*"], [("synth::Voice::operator*", 10)]),
    (["*Voice::oper*"], [("synth::Voice::operator*", 10), ("synth::Voice::operator+", 10)]),
    (["specs:rende?", "render_alias", ":render"], [("render", 10)]),
    (["mix"], [("mix", 10)]),
])
def test_names_as_people_write_them(start, trace, specs, expected):
    options = [word for spec in specs for word in ("-c", spec)]
    assert sorted(counts(trace(start("specs.cpp", "names"), *options)["roots"])) == expected


def test_a_library_by_a_path_through_a_link(start, trace, tmp_path):
    (tmp_path / "link").symlink_to(build("specs.cpp"))
    report = trace(start("specs.cpp", "names"), "-c", f"{tmp_path}/link:render")
    assert counts(report["roots"]) == [("render", 10)]


def test_inlined_calls_are_warned_of(start, trace):
    report = trace(start("specs.cpp", "names"), "-c", "specs:clip")
    assert counts(report["roots"]) == [("clip", 10)]
    assert "clip is partly inlined" in report.messages


def test_a_glob_skips_what_cannot_be_probed(start, trace):
    report = trace(start("specs.cpp", "names"), "-c", "specs:render*")
    assert counts(report["roots"]) == [("render", 10)]
    assert "skipped 1 of the 2 functions" in report.messages


@pytest.mark.parametrize("spec, complaint", [
    ("synth::Voice::paly", "the nearest are synth::Voice::play"),
    ("frame_begin..frame_ned", "the nearest are frame_end"),
    ("usdt:synth:block__begin..block__stop", "synth:block__end"),
    ("render_opaque", "cannot probe render_opaque"),
    ("fold", "inlined into all its callers"),
    ("*", "more than 1024 functions"),
    ("cycle:1", "has no thread 1"),
])
def test_what_cannot_match_is_refused_in_one_line(start, spec, complaint):
    result = cbtrace("-p", start("specs.cpp", "names").pid, "-c", spec, status=1)
    assert complaint in result.stderr
    assert result.stderr.count("\n") == 1


def test_an_address_inside_a_function_is_refused(start):
    address = symbols(build("specs.cpp"))["handle"]
    target = start("specs.cpp", "names")
    result = cbtrace("-p", target.pid, "-c", f"specs:{address + 1:#x}", status=1)
    assert f"give its start, specs:{address:#x}" in result.stderr


def test_a_preset_for_another_framework_is_refused(start):
    result = cbtrace("-p", start("specs.cpp", "names").pid, "--preset", "obs", status=1)
    assert "does not use OBS" in result.stderr


@pytest.mark.parametrize("options", [(), ("--preset", "obs")])
def test_scopes_behave_as_in_obs(start, trace, options):
    library = build_library("obs_profiler.c", name="libobs.so")
    report = trace(start("obs_scopes.c", libs=[library]), *options)
    name = "graphics(33.3333\u00a0ms)"
    assert counts(report["roots"]) == [(name, 25), ("encoder", 25)]
    graphics = report.node(name)
    assert counts(graphics["children"]) == [("tick", 25), ("tick", 50), ("named late", 25),
                                            ("unclosed", 25)]
    assert all(node["count"] == node["duration_ns"]["count"] for node in report.nodes())
    assert graphics["period_ns"] == approx(33.3333 * MS)
    assert report.node("encoder")["period_ns"] == 20 * MS
    assert total(report.findings(name="getppid", node=report.node(name, "unclosed")["id"])) == 25
