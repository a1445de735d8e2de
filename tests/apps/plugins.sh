#!/bin/bash
# Usage: plugins.sh SECONDS
# Starts a private jackd (dummy backend, 48 kHz) and Debian's ecasound, which plays a tone through
# two of Steve Harris's LADSPA plug-ins, both pitch shifters. Prints "PID n" (ecasound) once sound
# is flowing, then runs for SECONDS. Env: PERIOD (default 256), KEEP=1 (keep the temp dir).
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=audio_common.sh
. "$(dirname "${BASH_SOURCE[0]}")/audio_common.sh"

setup "$@"
isolate

start_jackd
spawn client env LADSPA_PATH=/usr/lib/ladspa ecasound -q -f:f32,1,"$RATE" -i tone,sine,440,0 \
    -ea:30 -el:pitchScale,1.5 -el:pitchScaleHQ,0.8 -o jack,system
client=$!
wait_for 15 "sound from ecasound" jack_has_sound
announce_and_run "$client"
