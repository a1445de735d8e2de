"""Launching real commands under the tracer: what they get, how they end, and the gate."""
import contextlib
import json
import os
import pwd
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from helpers import (CBTRACE, PATIENCE, ROOT, Process, Report, Tracer, build, build_library,
                     cbtrace, timing, wait_until)
from helpers.apps import App, jack_environment
from helpers.machine import open_fifo
from helpers.terminal import Terminal

pytestmark = pytest.mark.bpf

AWKWARD = ["a b", "", "it's", '"', "--help", "--", "-p", "$HOME", "*", "{stage0.x}", "a\nb", "é"]
NOBODY = pwd.getpwnam("nobody")
SUDO = {"SUDO_UID": str(NOBODY.pw_uid), "SUDO_GID": str(NOBODY.pw_gid), "SUDO_USER": "nobody"}


@pytest.fixture(autouse=True)
def no_sudo(monkeypatch):
    """The tests themselves may have been started by sudo."""
    monkeypatch.delenv("SUDO_UID", raising=False)


@pytest.fixture
def program():
    return build("launched.c")


@pytest.fixture
def plugin():
    return build_library("launched_plugin.c")


@pytest.fixture
def launch(tmp_path):
    """launch(ARG...) runs cbtrace to its end and gives the Report. It always traces process()."""
    def launch(*args, **options):
        result = cbtrace("-c", "process", "-o", tmp_path / "out.json", *args, **options)
        return Report((tmp_path / "out.json").read_text(), result.stdout, result.stderr)
    return launch


@pytest.fixture
def begin(cleanup, tmp_path):
    """begin(OPTIONS, SCRIPT) gives a Tracer whose script has printed `pid=$$`, and that pid."""
    def end_group(pid):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)

    def begin(options, script, prefix=()):
        command = ["-c", "process", *options, "--", "sh", "-c", script]
        tracer = cleanup.enter_context(Tracer(command, tmp_path, prefix))
        pid = int(wait_until(lambda: re.search(r"pid=(\d+)\n", tracer.output), "its pid")[1])
        cleanup.callback(end_group, pid)
        return tracer, pid
    return begin


def count(report, name="process"):
    return sum(node["count"] for node in report.nodes(name))


def statuses(report):
    return [stage["status"] for stage in report["stages"]]


def state(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    return "Z"


def test_probes_are_live_before_the_first_call(launch, program, plugin):
    report = launch("-c", "plugin_*", "--", program, "call", 100, "plug", plugin, 50)
    assert (count(report), count(report, "plugin_init"), count(report, "plugin_process")) \
        == (100, 1, 50)


def test_a_library_that_is_loaded_at_start_is_probed_before_its_constructor(launch, plugin):
    linked = build("launched.c", libs=["-Wl,--no-as-needed", plugin])
    assert count(launch("-c", "plugin_init", "--", linked), "plugin_init") == 1


def test_children_are_followed_through_fork_and_exec(launch, program):
    script = '"$0" call 10 fork call 20; "$0" call 30 & wait; exec "$0" call 40'
    assert count(launch("--", "sh", "-c", script, program)) == 100


def test_threads_that_map_code_at_once_are_all_resumed(launch, program):
    assert count(launch("--", program, "map", 200, "call", 10)) == 10


def test_a_name_that_was_never_found_is_told_from_one_that_never_ran(launch, program):
    messages = launch("-c", "procss", "--", program).messages
    assert "procss was not found" in messages and "process was not found" not in messages
    assert "the nearest are process" in messages


def test_ctest_is_followed(launch, program, tmp_path):
    (tmp_path / "CTestTestfile.cmake").write_text(
        "".join(f'add_test(test{n} "{program}" call {n})\n' for n in (10, 20, 30)))
    assert count(launch("--cwd", tmp_path, "--", "ctest", "-j2")) == 60


@pytest.mark.timing
def test_without_callbacks_they_are_found_once_it_is_up(program):
    report = Report(cbtrace("-f", "json", "--", program, "tick", 3000).stdout)
    with timing():
        assert sum(root["count"] for root in report["roots"]) > 100


def test_arguments_arrive_exactly_and_dry_run_prints_them(launch):
    command = ["printf", "<%s>", *AWKWARD]
    expected = "".join(f"<{word}>" for word in AWKWARD)
    assert launch("--", *command).output == expected
    printed = cbtrace("--dry-run", "--", *command).stdout
    assert shlex.split(printed) == command
    assert subprocess.check_output(["sh", "-c", printed], text=True) == expected


def test_cwd_and_env_touch_only_the_child(tmp_path):
    (tmp_path / "inside").mkdir()
    result = cbtrace("-c", "process", "-o", "out.json", "--cwd", "inside", "--env", "A=1",
                     "--env", "A=b =c", "--", "sh", "-c", 'pwd; echo "$A"', cwd=tmp_path)
    assert result.stdout == f"{tmp_path}/inside\nb =c\n"
    assert (tmp_path / "out.json").exists()


@pytest.mark.parametrize("options", [[], ["--mark", "x"], ["--scrape", "x=(x)"]])
def test_it_inherits_standard_input_but_no_descriptor_or_blocked_signal(launch, options):
    commands = [["cat"], ["ls", "-1", "/proc/self/fd"], ["grep", "^Sig[BI]", "/proc/self/status"]]
    for command in commands:
        alone = subprocess.check_output(command, input="typed\n", text=True)
        assert launch(*options, "--", *command, input="typed\n").output == alone
    stage = launch(*options, "--then", "ls /proc/self/fd", "--", "true")
    assert stage.output.split() == ["0", "1", "2", "3"]


@pytest.fixture
def open_folder(cleanup):
    """One that another user can reach."""
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    folder.chmod(0o755)
    return folder


def test_under_sudo_the_child_and_the_files_are_the_users(program, open_folder):
    script = 'id -u; id -G; echo "$HOME $USER $XDG_RUNTIME_DIR <$SUDO_UID>"; "$0" call 5'
    out = open_folder / "out.json"
    result = cbtrace("-c", "process", "-o", out, "--then", "test -r {stage0.capture}", "--", "sh",
                     "-c", script, shutil.copy(program, open_folder), env={**os.environ, **SUDO},
                     cwd=open_folder)
    assert result.stdout.splitlines() == [
        str(NOBODY.pw_uid), str(NOBODY.pw_gid),
        f"{NOBODY.pw_dir} nobody /run/user/{NOBODY.pw_uid} <>"]
    assert (out.stat().st_uid, count(Report(out.read_text()))) == (NOBODY.pw_uid, 5)


def test_under_sudo_the_child_has_the_limits_of_the_users_shell(open_folder):
    """The outer shell runs as the user; the inner command regains root and root's limit."""
    script = ('ulimit -Sl 123; setpriv --euid=0 prlimit --memlock=8192: "$0" -c process '
              '-o /dev/null -- sh -c "ulimit -Sl"; exit')
    assert subprocess.check_output(
        ["setpriv", f"--euid={NOBODY.pw_uid}", "bash", "-pc", script, CBTRACE], cwd=open_folder,
        env={**os.environ, **SUDO}, timeout=PATIENCE) == b"123\n"


@pytest.mark.parametrize("sudo", [{}, SUDO], ids=["root", "sudo"])
def test_cbtrace_raises_its_own_descriptor_limit_and_no_stage_inherits_it(sudo):
    """No trace fits in 16 descriptors."""
    script = "ulimit -Sn; ulimit -Hn; grep 'open files' /proc/$PPID/limits"
    output = subprocess.check_output(
        ["prlimit", "--nofile=16:4000", CBTRACE, "-c", "process", "-o", "/dev/null",
         "--then", shlex.join(["sh", "-c", script]), "--", "sh", "-c", script],
        env={**os.environ, **sudo}, cwd="/", text=True, timeout=PATIENCE)
    assert re.findall(r"\d+", output) == ["16", "4000", "4000", "4000"] * 2


def test_keep_root(launch):
    assert launch("--keep-root", "--", "id", "-u", env={**os.environ, **SUDO}).output == "0\n"


@pytest.mark.parametrize("options, status, words", [
    (["--then", "no-such-program"], 127, "stage 1: no-such-program: command not found"),
    (["--then", "true", "--then", "/etc/passwd"], 126, "stage 2: cannot run /etc/passwd"),
    (["--then", "/"], 126, "directory"),
    (["--cwd", "/no/such/folder"], 125, "/no/such/folder"),
    (["-o", "/no/such/folder/x.cbt"], 125, "/no/such/folder"),
    (["--env", "A"], 2, "NAME=VALUE"),
    (["--mark", "("], 2, "regular expression"),
    (["--then", "echo {stage0.id}"], 2, "undeclared"),
])
def test_everything_is_checked_before_anything_starts(tmp_path, options, status, words):
    result = cbtrace(*options, "--", "touch", tmp_path / "ran", status=status)
    assert words in result.stderr and result.stderr.count("\n") == 1
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("text, status, words", [
    ("#!/bin/sh\nexit 42", 42, "exited with status 42"),
    ("#!/bin/sh\nkill -SEGV $$", 139, "killed by SIGSEGV"),
    ("#!/bin/sh\nno-such-program", 127, "(command not found)"),
    ("#!/bin/sh\r\ntrue", 126, "interpreter"),
    ("true", 126, "#! line"),
])
def test_the_commands_status_is_returned_and_named(launch, tmp_path, text, status, words):
    script = tmp_path / "script"
    script.write_text(text)
    script.chmod(0o755)
    report = launch("--", script, status=status, cwd=tmp_path)
    assert words in report.messages and statuses(report) == [status]


def test_cancelling_ends_the_group_and_keeps_what_was_gathered(begin, program):
    tracer, _ = begin(["--scrape", "id=^id=(.*)", "--then", "echo later"],
                      f"{program} call 9; echo id=7; sleep 60 & echo pid=$$; echo $! >&2; wait")
    sleeper = wait_until(lambda: re.search(r"^\d+$", tracer.messages, re.M), "the sleeper")[0]
    report = tracer.finish(status=143)
    assert (count(report), report["stages"][0]["values"]) == (9, {"id": "7"})
    assert "later" not in report.output and "stage 1 did not start" in report.messages
    assert state(sleeper) == "Z"


def test_sigkill_follows_the_grace_period(begin):
    tracer, _ = begin(["--grace", "100ms"], "trap '' TERM; echo pid=$$; sleep 60")
    assert "SIGKILL" in tracer.finish(status=137).messages


def test_a_second_signal_cuts_the_grace_period_short(begin):
    tracer, _ = begin(["--grace", "3600s"],
                      "trap 'echo spared >&2' TERM; echo pid=$$; while :; do sleep 0.1; done")
    tracer.terminate()
    tracer.wait_for("spared")
    assert "SIGKILL" in tracer.finish(status=137).messages


def test_a_child_that_ends_by_itself_when_cancelled_is_reported_so(begin):
    tracer, _ = begin(["--then", "echo later"],
                      "trap 'exit 0' TERM; echo pid=$$; while :; do sleep 0.1; done")
    report = tracer.finish()
    assert statuses(report)[0] == 0 and "later" not in report.output


def test_a_refused_kill_is_said(begin):
    become = f"setpriv --reuid={NOBODY.pw_uid}"
    tracer, pid = begin([], f"exec {become} sh -c 'echo pid=$$; exec sleep 60'",
                        prefix=["setpriv", "--bounding-set=-kill"])
    assert "refused to send SIGTERM" in tracer.finish(status=125).messages
    assert state(pid) != "Z"


def test_a_duration_ends_the_command_as_a_success(launch):
    report = launch("-d", "300ms", "--then", "echo later", "--", "sleep", 60)
    assert (report.output, statuses(report)) == ("later\n", [143, 0])


@pytest.mark.parametrize("options", [[], ["--mark", "x"]])
def test_the_child_goes_on_when_cbtrace_is_killed_while_it_is_held(begin, program, tmp_path,
                                                                   options):
    os.mkfifo(tmp_path / "go")
    tracer, pid = begin(options, f"echo pid=$$; read go <{tmp_path}/go; "
                                 f"exec {program} call 5 say alive")
    with open_fifo(tmp_path / "go"):
        tracer.send_signal(signal.SIGSTOP)
    wait_until(lambda: state(pid) == "t", "the hold on exec")
    tracer.kill()
    wait_until(lambda: "alive" in tracer.output, "the child's last words")


def test_start_on_and_stop_on_leave_out_the_rest(cleanup, program, tmp_path):
    tracer = cleanup.enter_context(Process(
        [CBTRACE, "-c", "process", "--start-on", "^up$", "--stop-on", "^down$", "--mark", "xrun",
         "-o", tmp_path / "out.json", "--", program, "call", 1, "say", "\x1b[1mup\x1b[0m", "wait",
         "call", 20, "say", "an xrun", "say", "down", "wait", "call", 300],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0))
    for lines in [b"\x1b[1mup\x1b[0m\n"], [b"an xrun\n", b"down\n"]:
        assert [tracer.stdout.readline() for _ in lines] == lines
        tracer.stdin.write(b"\n")
    assert tracer.wait(PATIENCE) == 0
    report = Report((tmp_path / "out.json").read_text())
    assert count(report) == 20
    assert [mark["text"] for mark in report["marks"]] == ["an xrun"]


def test_a_start_that_never_comes_is_warned_of(launch, program):
    report = launch("--start-on", "up", "--", program, "call", 5)
    assert count(report) == 0 and "no line matched --start-on" in report.messages


@pytest.mark.parametrize("option", [["--mark", "never seen"], ["--scrape", "x=(never seen)"]])
def test_output_passes_through_unchanged(tmp_path, option):
    data = bytes(range(256)) * 4096 + b"x" * (1 << 21)
    (tmp_path / "data").write_bytes(data)
    result = cbtrace("-c", "process", "-o", tmp_path / "out.json", *option, "--", "sh", "-c",
                     'cat "$0"; echo aside >&2', tmp_path / "data", text=False)
    assert result.stdout == data and b"\naside\n" in result.stderr


def test_output_is_not_hoarded(begin, tmp_path):
    def peak_kib():
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{tracer.pid}/status").read_text())[1])

    os.mkfifo(tmp_path / "go")
    tracer, _ = begin(["--scrape", "x=(x)"], f"yes | (echo pid=$$; read go <{tmp_path}/go; "
                      f"head -c 50M /dev/zero; echo end >&2; read go <{tmp_path}/go)")
    before = peak_kib()
    open_fifo(tmp_path / "go").close()
    tracer.wait_for("end\n")
    assert peak_kib() - before < 25 * 1024


def test_a_reader_that_leaves_breaks_the_commands_pipe(tmp_path):
    script = '"$0" -c process --scrape "x=(x)" -o "$1" -- yes | head -1'
    subprocess.run(["sh", "-c", script, CBTRACE, tmp_path / "out.json"], timeout=PATIENCE)
    assert statuses(Report((tmp_path / "out.json").read_text())) == [128 + signal.SIGPIPE]


def test_a_daemon_that_keeps_the_output_open_does_not_hold_up_the_report(begin, tmp_path):
    os.mkfifo(tmp_path / "go")
    tracer, _ = begin(["--grace", "100ms", "--mark", "x"],
                      f"echo pid=$$; (read go <{tmp_path}/go; echo daemon) &")
    assert "still open" in tracer.report().messages
    open_fifo(tmp_path / "go").close()
    wait_until(lambda: "daemon" in tracer.output, "its output")


def test_programs_that_a_wrapper_leaves_behind_are_not_hung_up():
    """Some are stopped as it exits, and the kernel hangs up an orphaned group that has one."""
    script = "for i in 1 2 3 4 5 6 7 8; do /bin/echo survived & done"
    for _ in range(3):
        result = cbtrace("-c", "process", "-f", "tree", "--", "sh", "-c", script)
        assert result.stdout.count("survived") == 8


def test_a_machine_format_has_stdout_to_itself():
    result = cbtrace("-c", "process", "-f", "json", "--then", "echo two", "--", "echo", "one")
    assert statuses(json.loads(result.stdout)) == [0, 0]
    assert "\none\n" in result.stderr and "\ntwo\n" in result.stderr


def test_stages_get_the_capture_and_scraped_values(launch, program, tmp_path):
    report = launch("--scrape", "id=^id (.*)", "--cwd", "/",
                    "--then", f"{CBTRACE} report {{stage0.capture}} -o '{tmp_path}/a copy.json'",
                    "--then", "printf 'id <%s>' {stage0.id}", "--then", "echo {stage2.id}",
                    "--", program, "call", 3, "say", "id old", "say", "id a 'b; c",
                    env={**os.environ, "TMPDIR": str(tmp_path)})
    assert count(Report((tmp_path / "a copy.json").read_text())) == 3
    assert report.output.endswith("id <a 'b; c><a 'b; c>\n")
    assert statuses(report) == [0] * 4
    assert not list(tmp_path.glob("cbtrace-*"))


def test_the_first_failure_stops_the_rest(launch):
    report = launch("--then", "sh -c 'exit 5'", "--then", "echo later", "--", "true", status=5)
    assert "stage 1: sh exited with status 5" in report.messages
    assert (report.output, statuses(report)[:2]) == ("", [0, 5])


def test_an_unmatched_key_stops_its_stage_and_mentions_long_lines(launch):
    report = launch("--scrape", "id=id=(.*)", "--then", "echo {stage0.id}", "--", "echo",
                    "id=" + "x" * 5000, status=125)
    assert re.search("stage 1: .* unmatched.* 1 line over 4 KiB", report.messages)


@pytest.mark.parametrize("options", [[], ["--scrape", "x=(x)"]])
def test_it_keeps_its_terminal_and_ctrl_c_cancels(cleanup, options):
    script = ("trap '' INT; test -t 0 -a -t 1 -a -t 2 && echo terminal; read line; "
              "echo got $line; exec sleep 60")
    terminal = cleanup.enter_context(Terminal(
        [CBTRACE, "-c", "process", "--grace", "100ms", *options, "--then", "echo later", "--",
         "sh", "-c", script]))
    terminal.expect("terminal\r\n")
    terminal.type("hello\n")
    terminal.expect("got hello\r\n")
    terminal.type("\x03")
    assert terminal.finish() == 143
    assert "stage 1 did not start" in terminal.screen


def test_ctrl_c_also_ends_what_the_command_left_in_the_background(cleanup):
    terminal = cleanup.enter_context(Terminal(
        [CBTRACE, "-c", "process", "--", "sh", "-c",
         "nohup sh -c 'echo pid=$$ >/dev/tty; exec sleep 60' >/dev/null 2>&1 & wait"]))
    sleeper = wait_until(lambda: re.search(r"pid=(\d+)\r", terminal.read()), "the sleeper")[1]
    terminal.type("\x03")
    assert terminal.finish() == 130
    assert state(sleeper) == "Z"


@pytest.mark.parametrize("pipe", ["", "| cat"])
def test_ctrl_z_and_fg_work_as_without_cbtrace(cleanup, pipe):
    shell = cleanup.enter_context(Terminal(["bash", "--norc", "+o", "history"], {"PS1": "prompt>"}))
    shell.type(f"{CBTRACE} -c process -- sed -u 's/^/got /;2q' {pipe}\n")
    shell.expect("cbtrace: tracing")
    shell.type("one\n")
    shell.expect("got one")
    shell.type("\x1a")
    shell.expect("Stopped")
    shell.type("fg; exit\n")
    shell.expect("2q", times=3)
    shell.type("two\n")
    shell.expect("got two")
    assert shell.finish() == 0


def test_the_gate_needs_evidence_and_yields_to_the_commands_failure(launch, program):
    launch("--fail-on", "alloc", "--", program, status=3)
    launch("--fail-on", "alloc", "--", "sh", "-c", "exit 9", status=9)
    report = launch("--fail-on", "alloc", "--audit", "none", "--", program, "call", 1)
    assert report["audit"] == ["alloc"]


@pytest.mark.timing
@pytest.mark.apps
def test_a_real_jack_client_is_gated(cleanup, tmp_path):
    env = jack_environment(cleanup.enter_context(App("jack")).pid_of("PID"))
    out = tmp_path / "out.json"
    cbtrace("--fail-on", "alloc,lock", "--skip", 10, "-d", "3s", "-o", out, "--",
            "jack_simple_client", env=env)
    with timing():
        assert max(root["count"] for root in Report(out.read_text())["roots"]) > 100
    result = cbtrace("--fail-on", "max>1us", "-d", "3s", "--", "jack_simple_client", env=env,
                     status=3)
    assert "max>1us" in result.stdout


def test_the_recipe_in_the_manual_works(program, plugin, tmp_path):
    recipe = re.search(r"## In CI\n.*?```sh\n(.*?)```", (ROOT / "docs/launch.md").read_text(), re.S)
    (tmp_path / "plugin_test").write_text(f"#!/bin/sh\nexec {program} plug {plugin} 100\n")
    (tmp_path / "plugin_test").chmod(0o755)
    script = f'sudo() {{ "$@"; }}\n{recipe[1]}'
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, check=True, timeout=PATIENCE,
                   env={**os.environ, "PATH": f"{CBTRACE.parent}:{os.environ['PATH']}"})
    cbtrace("check", tmp_path / "run.cbt", "--fail-on", "alloc", status=3)
