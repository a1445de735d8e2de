"""Fixtures and markers of the end-to-end tests.

    def test_calls(start, trace):
        target = start("timing.c", "tree")          # built, started, waiting in wait_for_go()
        report = trace(target, "-c", "process")     # attach, go, wait for done(), stop
        assert report.node("process")["count"] == target.truth["calls"]
"""
import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("helpers")

import helpers  # noqa: E402
from helpers.timing import PLUGIN as TIMING_PLUGIN  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--apps", action="store_true", help="also test against real programs")
    parser.addoption("--quick", action="store_true",
                     help="a cross-section: each file's first test, and those marked vm")
    parser.addoption("--first", action="store_true",
                     help="of the tests that the other options choose, each file's first")


def pytest_configure(config):
    config.pluginmanager.register(TIMING_PLUGIN)
    # Under nohup or in the background these are ignored, which children would inherit.
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def first_of_each_file(items):
    return set({item.path: item for item in reversed(items)}.values())


@pytest.hookimpl(hookwrapper=True)
def pytest_collection_modifyitems(config, items):
    if not helpers.IN_GUEST:
        items[:] = [item for item in items if not item.get_closest_marker("guest")]
    if "libpipewire 0." in subprocess.getoutput("pipewire --version"):
        items[:] = [item for item in items if not item.get_closest_marker("pipewire_1")]
    if config.getoption("quick", False):
        items[:] = [item for item in items if not item.get_closest_marker("apps")]
        first = first_of_each_file(items)
        items[:] = [item for item in items if item in first or item.get_closest_marker("vm")]
    yield  # to -m and -k
    if config.getoption("first", False):
        first = first_of_each_file(items)
        items[:] = [item for item in items if item in first]


def pytest_runtest_setup(item):
    if item.get_closest_marker("apps") and not item.config.getoption("apps", False):
        pytest.skip("needs real programs: scripts/test --apps")
    needs_bpf = item.get_closest_marker("bpf") or "attach" in item.fixturenames
    if needs_bpf and not helpers.can_trace():
        pytest.skip("needs the privilege to load BPF programs: run as root")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    fail_skip_in_ci((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_skip_in_ci((yield).get_result())


def fail_skip_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.longrepr = f"a skip is a failure in CI: {report.longrepr}"
        report.outcome = "failed"


@pytest.fixture
def cleanup():
    """An ExitStack that is unwound when the test ends, however it ends."""
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def start(cleanup):
    """start(PROGRAM, ARG...) gives a Target that is ready and waits for go().

    PROGRAM is the name of a source in tests/programs, built with the remaining keywords (see
    helpers.build), or a Path to run as it is. `prefix` is a command to run it under.
    """
    def start(program, *args, prefix=(), env=None, **build_options):
        if isinstance(program, str):
            program = helpers.build(program, **build_options)
        target = cleanup.enter_context(helpers.Target([*prefix, program, *args], env=env))
        target.read_until("ready")
        return target
    return start


@pytest.fixture
def attach(cleanup, tmp_path_factory):
    """attach(TARGET or PID, OPTION...) gives a Tracer whose probes are live."""
    def attach(target, *options, prefix=()):
        pid = getattr(target, "pid", target)
        tracer = helpers.Tracer(["-p", pid, *options], tmp_path_factory.mktemp("trace"), prefix)
        cleanup.enter_context(tracer).wait_for("cbtrace: tracing")
        return tracer
    return attach


@pytest.fixture
def trace(attach):
    """trace(TARGET, OPTION...) gives the Report of one whole run, which TARGET must survive."""
    def trace(target, *options):
        tracer = attach(target, *options)
        target.run()
        report = tracer.finish()
        target.finish()
        return report
    return trace


@pytest.fixture
def unread_pipe(cleanup, tmp_path):
    """The path of a pipe that is open for reading, and is never read."""
    os.mkfifo(tmp_path / "pipe")
    cleanup.callback(os.close, os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK))
    return tmp_path / "pipe"


@pytest.fixture
def cgroup(cleanup):
    """cgroup(CONTROLLER) gives the folder of a new group, of the first version if that has it."""
    def remove(folder):
        for pid in (folder / "cgroup.procs").read_text().split():
            (folder.parent / "cgroup.procs").write_text(pid)
        folder.rmdir()

    def cgroup(controller):
        root = Path("/sys/fs/cgroup")
        if (root / controller).is_dir():
            root /= controller
        elif controller == "cpu":
            (root / "cgroup.subtree_control").write_text("+cpu")
        folder = root / f"cbtrace-test-{os.getpid()}"
        folder.mkdir()
        cleanup.callback(remove, folder)
        return folder
    return cgroup


@pytest.fixture(params=["freezer", "unified"])
def frozen(cgroup, request):
    """`with frozen(PID):` keeps that process frozen, by each version of cgroups that is there."""
    @contextlib.contextmanager
    def frozen(pid):
        group = cgroup(request.param)
        switch, on, off = group / "cgroup.freeze", "1", "0"
        if not switch.exists():
            switch, on, off = group / "freezer.state", "FROZEN", "THAWED"
        (group / "cgroup.procs").write_text(str(pid))
        switch.write_text(on)
        try:
            yield
        finally:
            switch.write_text(off)
    return frozen
