#!/bin/bash
# Usage: pulseaudio.sh SECONDS
# Starts a private PulseAudio server with a null sink. Prints "PID n" (the server, whose
# environment has PULSE_SERVER) once it answers, then runs for SECONDS.
# Env: KEEP=1 (keep the temp dir).
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=audio_common.sh
. "$(dirname "${BASH_SOURCE[0]}")/audio_common.sh"

setup "$@"
isolate
unset "${!PULSE_@}"
export PULSE_SERVER=unix:$TMP/pulse.sock

# Without norewinds an idle null sink sleeps for two seconds, and a new stream waits for it.
spawn pulseaudio pulseaudio -n --daemonize=no --exit-idle-time=-1 --use-pid-file=no \
    -L "module-native-protocol-unix socket=$TMP/pulse.sock auth-anonymous=1" \
    -L "module-null-sink rate=$RATE norewinds=1"
server=$!
wait_for 15 "PulseAudio to start" timeout 5 pactl info
announce_and_run "$server"
