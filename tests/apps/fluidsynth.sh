#!/bin/bash
# Usage: fluidsynth.sh SECONDS
# Starts a private jackd (dummy backend, 48 kHz) and FluidSynth, which holds 41 organ notes. Prints
# "PID n" (FluidSynth) once sound is flowing, then runs for SECONDS. Its shell, which takes "load"
# and "unload", reads $WORK/fluidsynth.in. Env: those of audio_common.sh.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=audio_common.sh
. "$(dirname "${BASH_SOURCE[0]}")/audio_common.sh"

setup "$@"
isolate

start_jackd
spawn fluidsynth fluidsynth -a jack -m jack -j -r "$RATE" /usr/share/sounds/sf2/TimGM6mb.sf2
client=$!
{
    echo "prog 0 19"
    printf 'noteon 0 %d 90\n' {40..80}
} >"$TMP/fluidsynth.in"
wait_for 30 "sound from FluidSynth" jack_has_sound
announce_and_run "$client"
