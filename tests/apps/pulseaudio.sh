#!/bin/bash
# Usage: pulseaudio.sh SECONDS
# Starts a private PulseAudio server with a null sink, and perhaps a client. Prints "PID n" (the
# client, or else the server; the environment of each has PULSE_SERVER), then runs for SECONDS.
# Env: CLIENT=paplay (20 ms of latency), aplay (four periods of 10 ms), sdl (512 frames a call)
# or player (../programs/pulse_player.c, which reads its faults from client.in),
# WORK_US and SPIKE_US (see sdl_tone.c), TARGET=pulseaudio (print the server all the same), and
# those of audio_common.sh.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=audio_common.sh
. "$(dirname "${BASH_SOURCE[0]}")/audio_common.sh"

CLIENT=${CLIENT:-}
[[ $CLIENT =~ ^(paplay|aplay|sdl|player|)$ ]] || bad_usage "CLIENT must be paplay, aplay, sdl or player"

setup "$@"
isolate
export PULSE_SERVER=unix:$TMP/pulse.sock

# Without norewinds an idle null sink sleeps for two seconds, and a new stream waits for it.
# Only the debug level logs a stream's underruns.
spawn pulseaudio pulseaudio -n --daemonize=no --exit-idle-time=-1 --use-pid-file=no \
    --log-level=debug --log-target=stderr \
    -L "module-native-protocol-unix socket=$TMP/pulse.sock auth-anonymous=1" \
    -L "module-null-sink rate=$RATE norewinds=1"
wait_for 15 "PulseAudio to start" timeout 5 pactl info

[[ $CLIENT != *play ]] || make_tone "$TMP/tone.wav" "$((DURATION + 20))"
case $CLIENT in
paplay) spawn client paplay --latency-msec=20 "$TMP/tone.wav" ;;
aplay)
    echo 'pcm.default { type pulse }' >"$ALSA_CONFIG_PATH"
    spawn client aplay --period-size=480 --buffer-size=1920 "$TMP/tone.wav"
    ;;
player)
    compile ../programs/pulse_player.c "$TMP/player" -lpulse
    spawn client "$TMP/player" player blocking
    ;;
sdl)
    compile sdl_tone.c "$TMP/game" -lSDL2 -lm
    spawn client env SDL_AUDIODRIVER=pulseaudio "$TMP/game"
    ;;
esac

playing() { timeout 5 pactl list short sinks | grep RUNNING; }
[[ -z $CLIENT ]] || wait_for 15 "sound from $CLIENT" playing
announce_and_run "${child_pids[-1]}"
