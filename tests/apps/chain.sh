#!/bin/bash
# Usage: chain.sh SECONDS
# Starts a private jackd (dummy backend, 48 kHz) and three clients in series: synth, eq and limiter.
# Prints "PID n" (the limiter) once they are connected, then runs for SECONDS. Each client takes
# faults on its input, as tests/programs/graph_client.c describes.
# Env: JACKD_FLAGS (such as -S), and those of audio_common.sh.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=audio_common.sh
. "$(dirname "${BASH_SOURCE[0]}")/audio_common.sh"

setup "$@"
isolate
compile ../programs/graph_client.c "$TMP/client" -pthread -ljack

JACKD_FLAGS="${JACKD_FLAGS:-} -P 70"
start_jackd
for name in synth eq limiter; do
    spawn "$name" "$TMP/client" "$name" 300
done
client=$!
wait_for 15 "eq's input" timeout 5 jack_connect synth:out eq:in
wait_for 15 "limiter's input" timeout 5 jack_connect eq:out limiter:in
wait_for 15 "limiter's output" timeout 5 jack_connect limiter:out system:playback_1
announce_and_run "$client"
