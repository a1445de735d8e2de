"""Finding the periodic threads with no options, following them, and `cbtrace list`."""
import re
import time

import pytest
from pytest import approx

from helpers import cbtrace, timing, total, wait_until

pytestmark = pytest.mark.bpf
MS = 1_000_000


def watch(attach, target, *options):
    return attach(target, "-d", "1s", *options).report()


def assert_rate(report, node, period):
    with timing():
        assert node["count"] == approx(report["elapsed_ns"] / period, rel=0.1)
        assert node["period_ns"] == approx(period, rel=0.02)
        assert node["period_source"] == "declared"


@pytest.mark.timing
def test_periodic_threads_are_found_real_time_first(start, attach):
    report = watch(attach, start("discovery.c", "steady"))
    assert report["roots"][0]["name"] == "audio"
    assert_rate(report, report.node("audio"), 10 * MS)
    assert re.search(r"cbtrace: tracing.*cycle of audio .*about every", report.messages)


@pytest.mark.timing
@pytest.mark.parametrize("options", [("cycle:met*",), ("cycle", "--period", "40ms")])
def test_a_name_or_a_period_selects_the_thread(start, attach, options):
    report = watch(attach, start("discovery.c", "steady"), "-c", *options)
    assert [root["name"] for root in report["roots"]] == ["meter"]


@pytest.mark.timing
def test_a_sleep_inside_the_callback_is_not_taken_for_the_wait(start, attach):
    report = watch(attach, start("discovery.c", "napping"))
    audio = report.node("audio")
    assert_rate(report, audio, 10 * MS)
    with timing():
        assert 2 * MS <= audio["duration_ns"]["p50"] < 6 * MS
    assert total(report.findings(under="process", kind="syscall")) == approx(audio["count"], abs=2)


@pytest.mark.timing
def test_a_second_poll_is_part_of_the_cycle(start, attach):
    report = watch(attach, start("discovery.c", "polling"))
    assert_rate(report, report.node("audio"), 10 * MS)


@pytest.mark.timing
def test_a_pool_of_real_time_workers_is_one_node(start, attach):
    report = watch(attach, start("discovery.c", "pool"))
    assert [root["name"] for root in report["roots"]] == ["audio", "dsp"]
    with timing():
        assert report.node("dsp")["count"] > 50
    assert not report.node("dsp")["period_ns"]


@pytest.mark.timing
@pytest.mark.parametrize("scenario", ["idle", "irregular"])
def test_no_wait_pattern_gets_an_explanation(start, scenario):
    target = start("discovery.c", scenario)
    result = cbtrace("-p", target.pid, "-d", "1s", status=1)
    assert "no periodic thread" in result.stderr
    assert f"cbtrace list -p {target.pid}" in result.stderr
    assert result.stdout == ""


def play(target, tracer, streams):
    """Runs one stream until it has been followed for half a second."""
    target.run()
    wait_until(lambda: tracer.messages.count("following the cycle of audio") == streams, "a cycle")
    time.sleep(0.5)
    target.run()


@pytest.mark.timing
def test_a_thread_that_starts_later_is_followed(start, attach):
    target = start("discovery.c", "later")
    tracer = attach(target)
    play(target, tracer, 1)
    count = tracer.finish().node("audio")["count"]
    assert 0 < count <= target.truth["cycles"]
    with timing():
        assert count >= 45


@pytest.mark.timing
def test_a_restarted_stream_goes_on_in_its_node(start, attach):
    target = start("discovery.c", "restarts")
    tracer = attach(target, "-c", "cycle:audio")
    for stream in 1, 2, 3:
        play(target, tracer, stream)
    report = tracer.finish()
    assert len(report["roots"]) == 1
    audio = report.node("audio")
    assert 0 < audio["count"] <= target.truth["cycles"]
    with timing():
        assert audio["count"] >= 3 * 45
        assert audio["period_ns"] == approx(10 * MS, rel=0.02)


@pytest.mark.timing
def test_a_changed_period_is_followed(start, attach):
    target = start("discovery.c", "resized")
    tracer = attach(target, "-d", "4s")
    time.sleep(0.5)
    target.go()
    audio = tracer.report().node("audio")
    with timing():
        assert audio["period_ns"] == approx(20 * MS, rel=0.02)
        assert audio["gaps"] < 0.25 * audio["count"]


@pytest.mark.timing
def test_list_shows_threads_and_functions(start):
    listing = cbtrace("list", "-p", start("discovery.c", "steady").pid).stdout
    row = re.search(r"cycle:\d+ +audio +(\S+) +(\S+) +SCHED_FIFO +20 +clock_nanosleep", listing)
    with timing():
        assert (float(row[1]), float(row[2])) == approx((100, 10), rel=0.03)
    assert "  discovery:process\n" in listing
    assert re.search(r"libc\.so\.6:\* +\(\d+ functions\)", listing)


def test_list_filters_by_glob_and_shows_usdt_probes(start):
    target = start("specs.cpp", "names")
    listing = cbtrace("list", "-p", target.pid, "specs:synth*").stdout
    assert "  specs:synth::Voice::play(float*, int)\n" in listing
    assert "  usdt:specs:synth:block__begin  (2 arguments)\n" in listing
    assert "frame_begin" not in listing
    assert "give '*Voice*'" in cbtrace("list", "-p", target.pid, "Voice").stdout
