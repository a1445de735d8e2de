"""The corpus. A case's kind and blame follow from the fault that it injects."""
import dataclasses
from typing import Callable

import counters
from steps import (app, beside, frozen_at_times, jack_server, obs_to_stalled_server, on_last_core,
                   own, quota, stalling_reader, typed)


@dataclasses.dataclass
class Case:
    name: str
    steps: list
    kinds: tuple = ()             # any of these is right; none for a healthy program
    blame: str = ""               # a pattern for the blame's name, comm, module or function
    around: str = ""              # the same for what contains the culprit, which is partly right
    risk_suffices: bool = False   # nothing shows from outside that it glitched
    periods: tuple = ()           # of a healthy program, in ms; any of these is right
    refusal: str = ""             # a pattern for a refusal that is right too
    counter: Callable = counters.tally
    bites: int = 3                # the misses that show that the fault took effect
    seconds: int = 2
    portable: bool = False        # the cause does not depend on the machine's speed
    report: str = ""              # the public report that the fault is modelled on


def faulty(name, kinds, blame, *steps, **more):
    return Case(name, steps, tuple(kinds.split()), blame, **more)


def healthy(name, periods, *steps, **more):
    return Case(name, steps, periods=tuple(periods), **more)


def frames(*counts):
    return [count / 48 for count in counts]


def github(path):
    return f"https://github.com/{path}"


def branch(properties):
    return (f"tee name=split ! queue max-size-buffers=3 ! identity name=preview {properties} ! "
            "fakesink split. ! queue")


QUOTA = r"quota|cpu\.max|cgroup"
HOGS = beside("compiler", "hog", 3)
STEADY = own("computing", "steady")

OWN_FAULTY = [
    faulty("plugin-spike", "slow_code", "reverb", own("computing", "spike"), around="player",
           report=github("michaelwillis/dragonfly-reverb/issues/189")),
    faulty("overload", "overload", "reverb|mixer", own("computing", "overload")),
    faulty("slow-encoder", "overload", "video-encode", own("waits", "slow_encoder"),
           portable=True),
    faulty("denormals", "denormals", "reverb", own("computing", "denormals"), around="audio|player",
           report=github("mzuther/K-Meter/issues/22")),
    faulty("mutex", "lock", "editor", own("locks", "mutex"), portable=True,
           report=github("LMMS/lmms/pull/4460")),
    faulty("rwlock", "lock", "editor", own("locks", "rwlock"), beside("compiler", "modest_hog"),
           portable=True),
    faulty("inheritance-chain", "lock", "loader", own("locks", "inheritance"), portable=True),
    faulty("interpreter-lock", "lock", "script", own("locks", "interpreter"), portable=True),
    faulty("spin-lock", "busy_wait", "presets", own("locks", "spin_lock"),
           around="audio|player"),
    faulty("atomic-flag", "busy_wait", "editor", own("locks", "atomic_flag_lock"),
           around="audio|player"),
    faulty("timed-spin", "busy_wait", "presets", own("locks", "timed_spin"), around="audio|player"),
    faulty("retried-lock", "lock", "editor", own("locks", "retried_lock")),
    faulty("forgotten-lock", "lock", "session-load", own("locks", "forgotten_lock"), portable=True),
    faulty("spin-join", "busy_wait no_realtime", "render-worker", own("locks", "spin_join"), HOGS),
    faulty("log-pipe", "waiting", "logreader|write|pipe", own("waits", "log_pipe"), portable=True),
    faulty("slow-disk", "waiting", "sync|disk|jbd2", own("waits", "disk"),
           report=github("rtl-airband/RTLSDR-Airband/issues/264")),
    faulty("sleep", "waiting", "sleep", own("waits", "sleeping"), around="output|player",
           portable=True),
    faulty("garbage-collector", "stopped waiting lock", "collector", own("locks", "collector"),
           portable=True, report=github("AuburnSounds/Dplug/issues/9")),
    faulty("dry-ring", "starved", "decoder", own("waits", "dry_ring"), portable=True),
    faulty("slow-source", "overload", "decoder", own("waits", "slow_source")),
    faulty("slow-decoder", "overload", "decoder", own("waits", "slow_decoder")),
    faulty("empty-pipe", "starved", "decoder|writer", own("waits", "empty_pipe"),
           risk_suffices=True),
    faulty("short-stalls", "starved", "decoder", own("waits", "short_stalls")),
    faulty("double-buffer", "starved", "decoder", own("waits", "double_buffer"),
           risk_suffices=True),
    faulty("oversleeping", "starved", "decoder", own("waits", "oversleeping"), risk_suffices=True),
    faulty("dry-ring-unlinked", "starved", "interface", jack_server(),
           own("jack_ring", "unlinked_ring"), risk_suffices=True),
    faulty("fresh-memory", "page_faults", "player|audio", own("computing", "fresh_memory"),
           report=github("cjpais/Handy/pull/1954")),
    faulty("scratch-buffer", "page_faults", "player|audio", own("computing", "scratch_buffer")),
    faulty("fork", "page_faults", "menu", own("locks", "forking"), around="audio|player",
           report=github("monome/norns/pull/1524")),
    faulty("no-policy", "no_realtime", "alsa_out", own("computing", "ordinary"), HOGS,
           report=github("futureboard/futureboard-studio/pull/66")),
    faulty("bridge", "no_realtime", "plugin-host", own("waits", "bridge"), HOGS,
           report=github("abique/vst-bridge/pull/20")),
    faulty("eager-helper", "preempted", "waveforms", own("computing", "eager_helper"),
           portable=True, report=github("DISTRHO/JUCE/issues/7")),
    faulty("timer-storm", "irq", "timer", STEADY, beside("heartbeats", "timer_storm")),
    faulty("long-syscall", "kernel", "sort|groups|gid_cmp", STEADY,
           beside("file-server", "long_syscall"), around="file-server"),
    faulty("cpu-quota", "cpu_quota", QUOTA, own("computing", "media_server"), quota(25),
           portable=True, report=github("kubernetes/kubernetes/issues/67577")),
    faulty("deadline-runtime", "rt_throttling", "runtime|DEADLINE", own("computing", "reservation"),
           around="audio", portable=True),
    faulty("rt-limit", "rt_throttling", "fair.server|sched_rt_runtime", STEADY,
           beside("compiler", "hog"), beside("poller", "poller"), bites=2, seconds=3,
           portable=True),
    faulty("stop", "stopped", "supervisor", STEADY, beside("supervisor", "stop"), portable=True),
    faulty("freezer", "stopped", "freez|frozen|cgroup|python", STEADY, frozen_at_times()),
    faulty("rttime", "killed", "RTTIME", own("computing", "limited"), counter=counters.killed,
           bites=1, portable=True, report=github("signalapp/Signal-Desktop/issues/8024")),
    faulty("rttime-zero", "killed", "RTTIME", STEADY, beside("portal", "allow_no_time"),
           counter=counters.killed, bites=1, portable=True,
           report=github("flatpak/xdg-desktop-portal/issues/2110")),
]

OWN_HEALTHY = [
    healthy("flushed-denormals", frames(256), own("computing", "flushed")),
    healthy("new-buffer-size", frames(1024), own("healthy", "new_buffer_size")),
    healthy("two-modes", [8, 40], own("healthy", "two_modes")),
    healthy("two-rates", [5], own("healthy", "two_rates")),
    healthy("bursts", frames(1024), own("healthy", "bursts"), portable=True),
    healthy("block-adapter", [8], own("healthy", "adapter"), portable=True),
    healthy("large-frames", frames(128), own("healthy", "large_frames")),
    healthy("busy-background", frames(512), own("healthy", "busy_background")),
    healthy("sleeping-source", frames(256), own("healthy", "sleeping_source")),
    healthy("pausing", [10], own("healthy", "pausing"), seconds=3),
    healthy("requests", [], own("healthy", "requests"), refusal="no period|not periodic"),
    healthy("paused", [], own("healthy", "paused"), refusal="idle"),
    healthy("ia32", [20], own("ia32", "ia32"), refusal="32-bit"),
]

ON_JACK = {"counter": counters.jack}
SPIKING = {"counter": counters.jack, "bites": 2, "seconds": 3}
BIG_SOUNDFONT = "load /usr/share/sounds/sf2/FluidR3_GM.sf2 0\nunload 2 0\n"

REAL_FAULTY = [
    faulty("ardour-spike", "slow_code", "(?i)burn", app("ardour", SPIKE=1),
           around="RT-|(?i:ardour)", **SPIKING),
    faulty("jalv-spike", "slow_code", "(?i)burn", app("jalv", WORK_US=300, SPIKE_US=9000),
           around="jalv", **SPIKING),
    faulty("jalv-overload", "overload", "(?i)burn|jalv", app("jalv", WORK_US=6500), **ON_JACK),
    *(faulty(f"{name}-{fault}", kind, blame, graph, typed("eq", f"{fault}\n" * 8),
             counter=counters.injected)
      for name, graph in [("chain", app("chain", PERIOD=1024)),
                          ("sync-chain", app("chain", PERIOD=1024, JACKD_FLAGS="-S")),
                          ("pw-chain", app("pipewire", PERIOD=1024, CLIENT="chain"))]
      for fault, kind, blame in [("spike", "slow_code", "eq"), ("sleep", "waiting", "eq"),
                                 ("lock", "lock", "eq"), ("hog", "preempted", "hog")]),
    faulty("scsynth-preempted", "preempted", "sensors", app("supercollider"), on_last_core(),
           beside("sensors", "urgent"), **ON_JACK),
    faulty("fluidsynth-demoted", "no_realtime", "fluidsynth|watchdog", app("fluidsynth"),
           on_last_core(), beside("compiler", "hog", 6), beside("watchdog", "demote"), **ON_JACK,
           report=github("heftig/rtkit/issues/13")),
    faulty("paplay-stopped", "stopped", "supervisor", app("pulseaudio", CLIENT="paplay"),
           beside("supervisor", "stop"), counter=counters.pulse),
    faulty("pw-paplay-stopped", "stopped", "supervisor", app("pipewire", CLIENT="paplay"),
           beside("supervisor", "stop"), counter=counters.paplay),
    *(faulty(f"pulse-{fault}", kind, blame, app("pulseaudio", CLIENT="player"),
             typed("client", f"{fault}\n" * 3), counter=counters.pulse)
      for fault, kind, blame in [("spike", "slow_code", "player|decoder"),
                                 ("sleep", "waiting", "player|decoder|sleep"),
                                 ("read", "waiting", "file-server"), ("lock", "lock", "player")]),
    faulty("sdl-spike", "slow_code", "game", app("pulseaudio", CLIENT="sdl", SPIKE_US=30000),
           around="SDLAudio", counter=counters.pulse),
    faulty("sdl-overload", "overload", "game|SDLAudio",
           app("pulseaudio", CLIENT="sdl", WORK_US=13000), counter=counters.pulse),
    faulty("gstreamer-slow-element", "overload", "identity",
           app("gstreamer", EXTRA="identity sleep-time=15000"), counter=counters.opus),
    faulty("gstreamer-barely-slow", "overload", "effect",
           app("gstreamer", MEDIA="video", EXTRA="identity name=effect sleep-time=37000"),
           counter=counters.h264, seconds=3),
    faulty("gstreamer-leaky-queue", "overload", "effect",
           app("gstreamer", MEDIA="video", EXTRA="queue leaky=downstream max-size-buffers=2 ! "
               "identity name=effect sleep-time=60000"), counter=counters.h264),
    faulty("gstreamer-slow-branch", "overload", "preview",
           app("gstreamer", MEDIA="video", EXTRA=branch("sleep-time=60000")),
           counter=counters.h264),
    faulty("gstreamer-overload", "overload", "x264enc0",
           app("gstreamer", MEDIA="video", SIZE="1280x720", PRESET="slower"),
           counter=counters.h264),
    faulty("gstreamer-quota", "cpu_quota", QUOTA, app("gstreamer", MEDIA="video", SIZE="640x360"),
           quota(4), counter=counters.h264),
    faulty("ffmpeg-overload", "overload", "nlmeans",
           app("ffmpeg", SIZE="1280x720", VF="nlmeans=s=1:p=3:r=5"), counter=counters.ffmpeg),
    faulty("ffmpeg-slow-pipe", "waiting", "uploader|write|pipe",
           stalling_reader("uploader", "upload"),
           app("ffmpeg", SIZE="640x360", OUTPUT="{}/upload"), counter=counters.ffmpeg),
    faulty("ffmpeg-slow-preset", "overload", "encode libx264",
           app("ffmpeg", SIZE="1280x720", PRESET="slower"), counter=counters.ffmpeg),
    faulty("ffmpeg-late-input", "waiting", "read yuv4mpegpipe", app("ffmpeg", INPUT_SPEED=0.6),
           counter=counters.ffmpeg),
    faulty("ffmpeg-quota", "cpu_quota", QUOTA, app("ffmpeg", SIZE="1280x720"), quota(4),
           counter=counters.ffmpeg),
    faulty("ffmpeg-starved-encoder", "no_realtime", "encode libx264",
           app("ffmpeg", SIZE="1280x720", PRESET="veryfast", TUNE="film", THREADS=3),
           on_last_core(), beside("compiler", "hog", 12), counter=counters.ffmpeg),
    faulty("ffmpeg-filter-threads", "overload", "unsharp",
           app("ffmpeg", SIZE="1920x1080", THREADS=4,
               VF="unsharp=13:13,unsharp=13:13,scale=320:180"),
           on_last_core(), counter=counters.ffmpeg),
    faulty("mpv-slow-filter", "overload", "nlmeans",
           app("mpv", VF="scale=1280:720,nlmeans=s=1:p=3:r=7"), counter=counters.mpv),
    faulty("obs-heavy-scene", "overload", "render|graphics|output_frame", app("obs", OBS_HEAVY=1),
           counter=counters.obs, seconds=3),
    faulty("obs-stalled-server", "waiting", "simple_stream", obs_to_stalled_server(),
           counter=counters.obs, seconds=4),
    faulty("obs-overload", "overload", r"encode\(", app("obs", OBS_PRESET="placebo"),
           counter=counters.obs, seconds=3),
    faulty("liquidsoap-script", "waiting", r"\b(sleep|sh)\b|pipe", app("liquidsoap", STALL=1),
           around="liquidsoap", counter=counters.liquidsoap, bites=1, seconds=3),
]

REAL_HEALTHY = [
    healthy("ardour", frames(256), app("ardour"), **ON_JACK),
    healthy("fluidsynth-loading", frames(256), app("fluidsynth"),
            typed("fluidsynth", BIG_SOUNDFONT), **ON_JACK),
    healthy("scsynth", frames(256), app("supercollider"), **ON_JACK),
    healthy("supernova", frames(256), app("supercollider", SERVER="supernova"), **ON_JACK),
    healthy("jalv", frames(256), app("jalv"), **ON_JACK),
    healthy("chain", frames(256), app("chain"), **ON_JACK),
    healthy("jackd", frames(256), app("jack", TARGET="jackd"), **ON_JACK),
    # For 20 ms of latency, the server's log gives 5 ms to the sink and to each request.
    healthy("pulseaudio", [5], app("pulseaudio", CLIENT="paplay", TARGET="pulseaudio"),
            counter=counters.pulse),
    healthy("paplay", [5], app("pulseaudio", CLIENT="paplay"), counter=counters.pulse),
    healthy("aplay", [10], app("pulseaudio", CLIENT="aplay"), counter=counters.pulse),
    healthy("sdl", frames(512), app("pulseaudio", CLIENT="sdl"), counter=counters.pulse),
    healthy("pipewire", frames(256), app("pipewire", TARGET="pipewire"), counter=counters.pipewire),
    healthy("pw-paplay", frames(256, 360, 512), app("pipewire", CLIENT="paplay"),
            counter=counters.paplay),
    healthy("pw-jack", frames(256), app("pipewire", CLIENT="jalv"), counter=counters.pipewire),
    healthy("pw-chain", frames(1024), app("pipewire", PERIOD=1024, CLIENT="chain"),
            counter=counters.pipewire),
    healthy("liquidsoap", [40], app("liquidsoap"), counter=counters.liquidsoap),
    healthy("gstreamer", [10], app("gstreamer"), counter=counters.opus),
    healthy("gstreamer-video", [1000 / 30], app("gstreamer", MEDIA="video"), counter=counters.h264),
    healthy("gstreamer-branches", [1000 / 30], app("gstreamer", MEDIA="video", EXTRA=branch("")),
            counter=counters.h264),
    healthy("mpv", [1000 / 30], app("mpv"), counter=counters.mpv),
    healthy("ffmpeg-piped", [1000 / 30], app("ffmpeg", INPUT_SPEED=1), counter=counters.ffmpeg),
    healthy("obs", [1000 / 30], app("obs"), counter=counters.obs),
    healthy("ffmpeg", [1000 / 30], app("ffmpeg"), counter=counters.ffmpeg),
]

CASES = {case.name: case for case in OWN_FAULTY + OWN_HEALTHY + REAL_FAULTY + REAL_HEALTHY}
