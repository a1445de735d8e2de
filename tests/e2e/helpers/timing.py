"""Assertions that a stall of the machine can fail: the only ones that earn a test another run.

    @pytest.mark.timing
    def test_period(start, trace):
        node = trace(start("timing.c", "periodic"), "-c", "process").node("process")
        assert node["count"] == 60
        with timing():
            assert node["period_ns"] == approx(20 * MS, rel=0.01)

A failure in the block is put off until the test ends, so that it cannot hide a wrong count further
down. If a whole run has no other failure, pytest exits with ONLY_TIMING_FAILED, for scripts/e2e.
"""
import contextlib
import os
import traceback
from pathlib import Path

import pytest

ONLY_TIMING_FAILED = os.EX_TEMPFAIL


class TimingFailure(Exception):
    pass


class Plugin:
    def __init__(self):
        self.marked = False
        self.put_off = []
        self.timing_failures = 0

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item):
        self.marked, self.put_off = bool(item.get_closest_marker("timing")), []

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_call(self):
        """Reached only if the test itself has raised nothing."""
        self.marked = False  # a block in a teardown would go unreported
        if self.put_off:
            self.timing_failures += 1
            raise TimingFailure("\n".join(map(str, self.put_off))) from self.put_off[0]

    def pytest_sessionfinish(self, session, exitstatus):
        if (exitstatus == pytest.ExitCode.TESTS_FAILED and not session.shouldfail
                and session.testsfailed == self.timing_failures):
            session.exitstatus = ONLY_TIMING_FAILED


PLUGIN = Plugin()


@contextlib.contextmanager
def timing(only_if=True):
    """ONLY_IF is for a program that can tell whether it was stalled."""
    assert PLUGIN.marked, "timing() needs @pytest.mark.timing"
    try:
        yield
    except (AssertionError, LookupError) as error:
        # The helpers assert that nothing crashed or hung, and that reports add up.
        raised_in = Path(traceback.extract_tb(error.__traceback__)[-1].filename)
        if not only_if or raised_in.parent == Path(__file__).parent:
            raise
        PLUGIN.put_off.append(error)
