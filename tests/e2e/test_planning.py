"""From specs to probes: how long that takes, what it says meanwhile, and whom it reaches."""
import re
import resource
import signal
import socket
import subprocess

import pytest

from helpers import Report, Tracer, build, build_library, cbtrace, symbols

pytestmark = pytest.mark.bpf


@pytest.fixture(autouse=True)
def no_sudo(monkeypatch):
    monkeypatch.delenv("SUDO_UID", raising=False)


def launch(*args, **options):
    result = cbtrace("-f", "json", *args, **options)
    return Report(result.stdout, "", result.stderr)


def test_the_callers_of_many_functions_are_found_in_one_reading():
    """A reading for each takes half a minute."""
    program = build("many_jumps.c")
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    report = launch("-c", "many_jumps:jump*", "--", program)
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before < 5
    assert [(root["count"], root["untimed"]) for root in report["roots"]] == [(1, 0)] * 512


def test_long_planning_shows_progress_and_ends_at_a_signal(cleanup, tmp_path, monkeypatch):
    silent_server = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
    monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{silent_server.getsockname()[1]}")
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    command = [build("launched.c", flags=["-s"]), "tick", 100000]
    tracer = cleanup.enter_context(
        Tracer(["-c", "launched:process", "--debuginfod", "--", *command], tmp_path))
    tracer.wait_for("downloading the debug file")
    tracer.send_signal(signal.SIGINT)
    tracer.wait(20)
    report = tracer.report(status=143)
    assert "ended before all its probes were in place" in report.messages
    assert report["lost"] and "was not found" not in report.messages


def test_a_uretprobe_spares_another_traced_process_or_says_that_it_cannot(start, attach):
    risked, bystander = (start("own_return.c", flags=["-O0"]) for _ in range(2))
    tracers = [attach(risked, "-c", "process", "--exit=uretprobe"),
               attach(bystander, "-c", "process")]
    risked.run()
    bystander.run()
    reports = [tracer.finish() for tracer in tracers]
    assert [report.node("process")["count"] for report in reports] == [20, 20]
    assert risked.truth["replaced"] == 20
    assert ("any other process" in reports[0].messages) == (bystander.truth["replaced"] > 0)


@pytest.mark.parametrize("optimisation", ["-O3", "-O1"])
def test_a_clone_that_stripping_has_hidden_is_warned_of(tmp_path, optimisation):
    program = build("specialised.c", flags=[optimisation, "-rdynamic"])
    subprocess.run(["strip", program, "-o", tmp_path / "engine"], check=True)
    clones = {name.partition(".")[0]: address for name, address in symbols(program).items()
              if ".constprop" in name}
    assert len(clones) == (2 if optimisation == "-O3" else 0)
    specs = ["-c", "fade", "-c", "tally", "-c", "process"]
    warned = re.findall(r"clone of (\w+).* -c engine:(0x\w+)",
                        launch(*specs, "--", tmp_path / "engine").messages)
    assert {name: int(address, 16) for name, address in warned} == clones
    assert "clone of" not in launch(*specs, "--", program).messages


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("debug, named", [
    ("plug.so.debug", "plug.so.debug"), (".debug/plug.dbg", "plug.dbg"),
    ("away/symbols", "away/symbols")], ids=["beside", "by its link", "by its path"])
def test_a_debug_file_stands_for_its_binary(tmp_path, build_id, debug, named):
    built = build_library("launched_plugin.c", flags=[f"-Wl,--build-id={build_id}"])
    (tmp_path / debug).parent.mkdir(exist_ok=True)
    for options in (["--only-keep-debug", built, debug],
                    ["--strip-all", f"--add-gnu-debuglink={debug}", built, "plug.so"]):
        subprocess.run(["objcopy", *options], cwd=tmp_path, check=True)
    report = launch("-c", f"{named}:load", "--", build("launched.c"), "plug", "./plug.so", 1,
                    cwd=tmp_path)
    assert report.node("load")["count"] == 1
