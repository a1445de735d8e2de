"""An audio server and its clients, run by another user in namespaces of their own.

`cbtrace -a` sees every server in its pid namespace, so it is only ever run in the studio's.
"""
import contextlib
import datetime
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

from .programs import build

HOME = "/run/studio"
SERVERS = {
    "jack": "jackd -n studio -R -P 70 -d dummy -r 48000 -p {quantum}",
    "jack-sync": "jackd -n studio -S -R -P 70 -d dummy -r 48000 -p {quantum}",
    "pipewire": f"pipewire -c {HOME}/pipewire.conf",
}
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin", "HOME": HOME, "XDG_RUNTIME_DIR": HOME,
               "JACK_DEFAULT_SERVER": "studio", "JACK_NO_START_SERVER": "1",
               "JACK_NO_AUDIO_RESERVATION": "1", "DBUS_SESSION_BUS_ADDRESS": "disabled:",
               "DBUS_SYSTEM_BUS_ADDRESS": "disabled:"}
PIPEWIRE_CONF = """
context.properties = { core.daemon = true core.name = pipewire-0 support.dbus = false
  default.clock.rate = 48000 default.clock.quantum = %(quantum)d }
context.spa-libs = { audio.convert.* = audioconvert/libspa-audioconvert
  support.* = support/libspa-support }
context.modules = [ { name = libpipewire-module-rt args = { rt.prio = 88 } flags = [ nofail ] }
  %(modules)s ]
context.objects = [ %(sinks)s
  { factory = spa-node-factory args = { factory.name = support.node.driver node.name = freewheel
    priority.driver = 19000 node.group = pipewire.freewheel node.freewheel = true } } ]
"""
PIPEWIRE_SINK = """{ factory = adapter args = { factory.name = support.null-audio-sink
  node.name = %s node.driver = true priority.driver = 1000 media.class = Audio/Sink
  audio.position = [ FL FR ] } }"""
PIPEWIRE_PORTS = """{ direction = Input mode = dsp format = { mediaType = audio mediaSubtype = raw
  format = F32P rate = 48000 channels = 2 position = [ FL FR ] } }"""
PIPEWIRE_MODULES = ("protocol-native metadata spa-node-factory access client-node adapter "
                    "link-factory").split()
# The namespaces that Flatpak gives an application.
SANDBOX = ["unshare", "--user", "--map-current-user", "--pid", "--fork", "--net", "--mount"]


class Client:
    def __init__(self, process, name):
        self.process, self.name = process, name
        assert process.stdout.readline() == "ready\n"

    def ask(self, line):
        print(line, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())

    def close(self):
        self.process.stdin.close()
        self.process.wait(20)


class Studio(contextlib.ExitStack):
    def __enter__(self):
        super().__enter__()
        setup = ("for f in /run /dev/shm; do mount -t tmpfs none $f; done; "
                 f"mkdir -m 777 {HOME}; echo; exec cat")
        # All that runs in the namespace ends with this, its first process.
        keeper = self.enter_context(subprocess.Popen(
            ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-ec", setup],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        self.keeper = keeper
        assert keeper.stdout.readline() == b"\n"
        first = int(Path(f"/proc/{keeper.pid}/task/{keeper.pid}/children").read_text())
        self.inside = ["nsenter", "--target", str(first), "--pid", "--mount", "--root",
                       "--wd=."]
        self.home = Path(f"/proc/{first}/root{HOME}")
        shutil.copy(build("graph_client.c", libs=["-ljack"]), self.home / "client")
        return self

    def __exit__(self, *problem):
        self.keeper.stdin.close()
        return super().__exit__(*problem)

    def as_user(self, *command):
        return [*self.inside, "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                "--inh-caps=+sys_nice", "--ambient-caps=+sys_nice", *command]

    def spawn(self, *command, **streams):
        process = self.enter_context(subprocess.Popen(
            self.as_user(*command), env=ENVIRONMENT, text=True, stderr=subprocess.DEVNULL,
            **streams))
        self.callback(process.send_signal, signal.SIGCONT)  # nsenter stops with its child
        return process

    def run(self, *command):
        """Tries until it succeeds, and returns its output."""
        for _ in range(200):
            result = subprocess.run(self.as_user(*command), env=ENVIRONMENT, text=True,
                                    capture_output=True, timeout=30)
            if not result.returncode:
                return result.stdout
            time.sleep(0.05)
        raise AssertionError(f"{command}: {result.stderr}")

    def start_server(self, kind, quantum=1024, sinks=("sink",), prefix=()):
        self.kind = kind
        (self.home / "pipewire.conf").write_text(PIPEWIRE_CONF % {
            "quantum": quantum, "sinks": " ".join(PIPEWIRE_SINK % name for name in sinks),
            "modules": " ".join(f"{{ name = libpipewire-module-{name} }}"
                                for name in PIPEWIRE_MODULES)})
        self.server = self.spawn(*prefix, *SERVERS[kind].format(quantum=quantum).split(),
                                 stdout=subprocess.DEVNULL)
        self.output = "sink:playback_FL" if kind == "pipewire" else "system:playback_1"
        self.run(*(["pw-link", "-i"] if kind == "pipewire" else ["jack_lsp"]))
        for name in sinks if kind == "pipewire" else ():
            self.run("pw-cli", "set-param", name, "PortConfig", PIPEWIRE_PORTS)

    def set_quantum(self, frames):
        if self.kind == "pipewire":
            self.run("pw-metadata", "-n", "settings", "0", "clock.force-quantum", str(frames))
        else:
            self.run("jack_bufsize", str(frames))

    def add_client(self, name, work_us=300, properties="", records=False):
        wrapper = ["env", f"PIPEWIRE_PROPS={{ {properties} }}", "pw-jack"]
        wrapper = wrapper if self.kind == "pipewire" else []
        return Client(self.spawn(*wrapper, f"{HOME}/client", name, str(work_us),
                                 *["records"] * records,
                                 stdin=subprocess.PIPE, stdout=subprocess.PIPE), name)

    def add_chain(self, *names, work_us=300, output=None):
        """Clients in series, of which the last plays."""
        clients = [self.add_client(name, work_us) for name in names]
        for name, to in zip(names, [*(f"{name}:in" for name in names[1:]), output or self.output]):
            clients[0].ask(f"connect {name}:out {to}")
        return clients


def pids_of(process):
    """Of the command that nsenter runs for PROCESS: outside the studio, and inside."""
    pid = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
    status = Path(f"/proc/{pid}/status").read_text()
    return pid, int(status.split("NSpid:")[1].split("\n")[0].split()[-1])


def stall(pid, times, seconds=0.3):
    """Its parent, nsenter, stops whenever it does."""
    parent = int(Path(f"/proc/{pid}/stat").read_text().split()[3])
    for _ in range(times):
        os.kill(pid, signal.SIGSTOP)
        time.sleep(seconds)
        os.kill(pid, signal.SIGCONT)
        os.kill(parent, signal.SIGCONT)
        time.sleep(0.25)


def glitches_at(document, began_at):
    """Those that a fault which began at that time of day can have caused."""
    day, _, rest = document["started_at"].partition(".")
    start = int(datetime.datetime.fromisoformat(day + rest[9:]).timestamp()) * 10**9 + int(rest[:9])
    return [glitch for glitch in document["glitches"]
            if -glitch["over_ns"] < start + glitch["at_ns"] - began_at < 3 * glitch["period_ns"]]
