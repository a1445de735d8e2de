#!/bin/bash
# Usage: supercollider.sh SECONDS
# Starts a private jackd (dummy backend, 48 kHz) and a SuperCollider server that plays sines. Prints
# "PID n" (that server) once sound is flowing, then runs for SECONDS.
# Env: SERVER=scsynth (default) or supernova (with two DSP threads), VOICES (default 200), and those
# of audio_common.sh.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=audio_common.sh
. "$(dirname "${BASH_SOURCE[0]}")/audio_common.sh"

case ${SERVER:-scsynth} in
scsynth) server=(scsynth) ;;
supernova) server=(supernova -T 2) ;;
*) bad_usage "SERVER must be scsynth or supernova" ;;
esac

setup "$@"
isolate

port=$(python3 "$APPS/voices.py" port)
start_jackd
spawn server env SC_JACK_DEFAULT_OUTPUTS=system "${server[@]}" -u "$port" -B 127.0.0.1 -R 0
client=$!
wait_for 30 "${server[0]} to start" grep -qi ready "$TMP/server.log"
python3 "$APPS/voices.py" "$port" "${VOICES:-200}" || die "could not start the voices"
wait_for 15 "sound from ${server[0]}" jack_has_sound
announce_and_run "$client"
