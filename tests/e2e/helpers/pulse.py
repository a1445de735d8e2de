"""Either Pulse server, and its clients, in a studio."""
import shutil
import subprocess

from .machine import ROOT
from .programs import build
from .studio import HOME, Client, Studio

PULSEAUDIO = ["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no",
              "--log-level=debug", f"--log-target=file:{HOME}/log",
              "-L", "module-null-sink rate=48000 norewinds=1"]
SERVERS = {
    "pulseaudio": [*PULSEAUDIO, "-L", "module-native-protocol-unix"],
    "pulseaudio-socket": [*PULSEAUDIO, "-L", "module-native-protocol-unix srbchannel=no"],
    "pipewire-pulse": [f"{HOME}/pipewire-pulse", "-c", f"{HOME}/pulse.conf"],
}


class PulseStudio(Studio):
    def start_pulse(self, kind):
        shutil.chown(self.home, 65534)  # PulseAudio insists on it
        if kind == "pipewire-pulse":
            self.start_server("pipewire", quantum=512)
            shutil.copy(ROOT / "tests/apps/pipewire-pulse.conf", self.home / "pulse.conf")
            (self.home / "pipewire-pulse").symlink_to("/usr/bin/pipewire")
        self.is_pipewire = kind == "pipewire-pulse"
        self.pulse = self.spawn(*SERVERS[kind], stdout=subprocess.DEVNULL)
        self.run("pactl", "-s", f"unix:{HOME}/pulse/native", "info")

    def link(self, name):
        if self.is_pipewire:
            self.run("pw-link", f"{name}:output_FL", "sink:playback_FL")

    def add_paplay(self, name, prefix=(), source="/dev/zero", buffering="--latency-msec=100",
                   **streams):
        """It logs its underruns to the file NAME."""
        process = self.spawn(*prefix, "sh", "-c", f"exec paplay -v --raw --rate=48000 -n {name} "
                             f"{buffering} {source} 2>{HOME}/{name}", **streams)
        self.link(name)
        return process

    def said(self, name, words):
        log = self.home / name
        return log.read_text().count(words) if log.exists() else 0

    def add_player(self, name, *args):
        if not (self.home / "player").exists():
            shutil.copy(build("pulse_player.c", libs=["-lpulse"]), self.home / "player")
        process = self.spawn(f"{HOME}/player", name, *args, stdin=subprocess.PIPE,
                             stdout=subprocess.PIPE)
        self.link(name)
        return Client(process, name)
