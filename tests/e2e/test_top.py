"""top, on a real terminal: a private tmux server."""
import os
import re
import shlex
import signal
import subprocess
import sys

import pytest

from helpers import CBTRACE, cbtrace, wait_until
from helpers.apps import App
from helpers.studio import Studio, pids_of

pytestmark = pytest.mark.bpf


class Terminal:
    def __init__(self, folder):
        self.folder = folder

    def tmux(self, *args):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.folder / "tmux", *map(str, args)]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def expect(self, pattern):
        try:
            return wait_until(lambda: re.search(pattern, self.screen(), re.M | re.S), pattern)
        finally:
            print(self.screen(), file=sys.stderr)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def expect_restored(self):
        self.expect(r"^status \d+")
        assert self.tmux("display", "-p", "#{alternate_on} #{cursor_flag}") == "0 1\n"
        assert (self.folder / "before").read_text() == (self.folder / "after").read_text()


@pytest.fixture
def open_top(cleanup, tmp_path):
    def open_top(options, environment="LC_ALL=C.UTF-8", prefix=()):
        terminal = Terminal(tmp_path)
        # Python's readline exports LINES and COLUMNS, and curses prefers them to the true size.
        command = ("echo $$ >pid; exec env -u NO_COLOR -u LINES -u COLUMNS "
                   f"{environment} {shlex.join(prefix)} {CBTRACE} top -i 200ms {options}")
        script = (f"ulimit -c 0; stty -g >before; sh -c {shlex.quote(command)}; status=$?; "
                  "stty -g >after; echo; echo status $status; read line")
        terminal.tmux("new-session", "-d", "-x", 80, "-y", 24, "-c", tmp_path, "sh", "-c", script)
        cleanup.callback(terminal.tmux, "kill-server")
        return terminal
    return open_top


@pytest.fixture
def top(start, open_top):
    def top(environment="LC_ALL=C.UTF-8"):
        target = start("watched.c")
        target.go()
        terminal = open_top(f"-p {target.pid} -c process --period 10ms -c '*_part'", environment)
        terminal.target = target
        terminal.expect(r"^- process .*light_part.*heavy_part")
        return terminal
    return top


def test_the_screen_and_its_keys(top):
    terminal = top()
    terminal.expect(r"CALLBACK +RATE +MEDIAN +P99 +MAX +LOAD +LATE +SYSC +WORST")
    terminal.expect(r"^- process[^\n]*% +[1-9]\d* +1\.0 [^\n]*█.*q quit.*w save")
    terminal.expect(r"^Period 10 ms \(given\)$.*process (was late|had a gap) at")
    terminal.press("1")
    terminal.expect(r"^Period 10 ms.*Distribution")
    terminal.expect(r"lost \d+  glitched: \w+")
    terminal.press("2")
    terminal.expect(r"watched`(light|heavy)_part\+0x")
    terminal.press("3")
    terminal.expect(r"process was late at")
    terminal.press("1", "s", "s")
    terminal.expect(r"heavy_part.*light_part")
    terminal.press("Space")
    terminal.expect(r"^\+ process[^\n]*\n[^\n]*Histogram")
    terminal.press("Space", "Down")
    terminal.expect(r"2/3 heavy_part")
    terminal.tmux("resize-window", "-x", 120, "-y", 30)
    terminal.expect(r"^[^\n]{115}WORST$")
    terminal.press("p", "w")
    saved = terminal.expect(r"PAUSED.*Saved (\S+\.cbt)")[1]
    assert "heavy_part" in cbtrace("report", terminal.folder / saved, "-f", "tree").stdout
    terminal.press("r")
    terminal.expect(r"0:00:00.*were reset")
    terminal.press("q")
    terminal.expect_restored()
    terminal.expect(r"status 0")
    # The stacks of calls in flight may push it off the screen.
    assert "Summary" in terminal.screen("-S", "-")


def test_no_colour_and_no_utf8(top):
    terminal = top("LC_ALL=C NO_COLOR=1")
    terminal.expect(r"^- process[^\n]*% +[1-9]\d* [^\n]*#.*\dus")
    assert terminal.screen().isascii()
    assert "\033[31m" not in terminal.screen("-e")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGSEGV, "exit"])
def test_the_terminal_is_restored(top, ending):
    terminal = top()
    if ending == "exit":
        terminal.target.finish()
    else:
        os.kill(int((terminal.folder / "pid").read_text()), ending)
    terminal.expect_restored()


@pytest.mark.apps
@pytest.mark.parametrize("server, title", [("jack", "JACK studio"), ("pipewire", "PipeWire sink")])
def test_the_whole_machine(cleanup, open_top, server, title):
    studio = cleanup.enter_context(Studio())
    terminal = open_top("", prefix=studio.inside)
    terminal.expect(r"waiting for audio.*no graph is running")
    studio.start_server(server)
    _, reverb, _ = studio.add_chain("synth", "reverb", "limiter", work_us=2133)
    terminal.expect(rf"all audio.*^{title} .*^  synth .*^  reverb [^\n]* 1\d\.\d% .*^  limiter ")
    wait_until(lambda: reverb.ask("spike") and
               re.search(r"^  reverb .* [1-9]\d* slow_code", terminal.screen(), re.M), "the cause")
    terminal.expect(r"glitched.*xruns? in \d+ cycles")
    rows = terminal.screen().splitlines()[2:]
    terminal.press("2", *["j"] * [row.split()[:1] for row in rows].index(["reverb"]))
    terminal.expect(r"\d reverb, 1024 frames.*^- synth .*^\* reverb [ .]+=*#+ .*^- limiter +\|")
    terminal.press("w")
    saved = terminal.expect(r"Saved (cbtrace-all-\S+\.cbt)")[1]
    assert "reverb" in cbtrace("report", terminal.folder / saved).stdout
    os.kill(pids_of(studio.server)[0], signal.SIGKILL)
    terminal.expect(r"waiting for audio.*^  reverb +\d+ +- +- +- ")
    terminal.press("r")
    terminal.expect(r"no graph is running")
    terminal.press("j", "g", "3", "q")
    terminal.expect_restored()


@pytest.mark.apps
def test_a_clients_graph_is_a_key_away(cleanup, open_top):
    studio = cleanup.enter_context(Studio())
    studio.start_server("jack")
    synth, _ = studio.add_chain("synth", "reverb")
    terminal = open_top(f"-p {pids_of(synth.process)[1]}", prefix=studio.inside)
    terminal.expect(r"CALLBACK.*g graphs")
    terminal.press("3", "g")
    terminal.expect(r"^JACK studio .*^  synth .*^  reverb .*g callbacks")
    terminal.press("g")
    terminal.expect(r"CALLBACK")


@pytest.mark.apps
def test_a_slow_pipeline_shows_its_rate_and_its_slow_stage(cleanup, open_top):
    app = cleanup.enter_context(App("gstreamer", MEDIA="video", EXTRA="identity sleep-time=80000"))
    terminal = open_top(f"-p {app.pid_of('PID')}")
    terminal.expect(r"Misses[^\n]*\nThe stream runs at [\d.]+ of 30 .*^overload: .*identity0")


@pytest.mark.apps
def test_dropped_frames_are_shown_at_their_stage(cleanup, open_top):
    app = cleanup.enter_context(App(
        "gstreamer", MEDIA="video",
        EXTRA="queue name=line leaky=downstream max-size-buffers=2 ! identity sleep-time=80000"))
    terminal = open_top(f"-p {app.pid_of('PID')}")
    terminal.expect(r"^ +line [^\n]*% +[1-9]\d* .*a second\. \d+ late, [1-9]\d* dropped\.")


def test_a_pipe_is_refused():
    assert "needs a terminal" in cbtrace("top", "-p", os.getpid(), status=1).stderr
