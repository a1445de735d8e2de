"""A --period with no -c before it is the rate of the whole process."""
import random
import socket
import subprocess
import threading
import time

import pytest

from helpers import Process, build, cbtrace, timing


@pytest.mark.parametrize("rate", ["0fps", "30/0fps", "fps", "30 frames"])
def test_a_bad_rate_is_refused(rate):
    assert rate in cbtrace("--period", rate, "-p", "1", status=2).stderr


@pytest.mark.timing
@pytest.mark.parametrize("pauses, options",
                         [((0.02,), []), ((0.002, 0.03, 0.07), ["--period", "25fps"])],
                         ids=["steady", "irregular"])
def test_a_server_is_judged_by_each_event_and_has_no_gaps(cleanup, attach, pauses, options):
    server = cleanup.enter_context(Process([build("udp_server.c")], stdout=subprocess.PIPE))
    address = "127.0.0.1", int(server.stdout.readline())
    client = cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    is_paused, is_over = threading.Lock(), threading.Event()

    def send():
        while not is_over.wait(random.choice(pauses)):
            with is_paused:
                client.sendto(b"\1", address)
    sender = threading.Thread(target=send)
    sender.start()
    cleanup.callback(sender.join)
    cleanup.callback(is_over.set)
    tracer = attach(server, *options)
    time.sleep(0.5)
    with is_paused:
        client.sendto(bytes([100]), address)
        time.sleep(0.6)
    time.sleep(0.5)
    report = tracer.finish()
    root, = report["roots"]
    assert root["gaps"] == 0
    if options:
        assert (root["period_ns"], root["period_source"]) == (40_000_000, "given")
    with timing():
        assert root["late"] == 1
        assert [problem["kind"] for problem in report["verdict"]["problems"]] == ["slow_code"]


@pytest.mark.timing
def test_a_loop_with_two_sleeps_begins_its_cycle_at_the_one_that_keeps_time(cleanup, attach):
    loop = cleanup.enter_context(Process([build("two_sleeps.c")]))
    cycle, = attach(loop, "--period", "30fps", "-d", "1s").report()["roots"]
    with timing():
        assert 5e6 < cycle["duration_ns"]["p50"] < 15e6
