#!/bin/bash
# Usage: jalv.sh SECONDS
# Starts a private jackd (dummy backend, 48 kHz) and jalv with one LV2 plug-in, which is fed a sine.
# Prints "PID n" (jalv) once sound is flowing, then runs for SECONDS.
# Env: WORK_US and SPIKE_US (burn.c with these controls, in place of Calf Reverb), and those of
# audio_common.sh.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=audio_common.sh
. "$(dirname "${BASH_SOURCE[0]}")/audio_common.sh"

setup "$@"
isolate
offer_lv2 calf

plugin=(http://calf.sourceforge.net/plugins/Reverb) side=_l
if [[ -n ${WORK_US:-}${SPIKE_US:-} ]]; then
    plugin=(-c "work=${WORK_US:-0}" -c "spike=${SPIKE_US:-0}" urn:cbtrace:burn) side=
fi

start_jackd
spawn source jack_simple_client
spawn jalv jalv -n effect "${plugin[@]}"
client=$!
wait_for 30 "jalv's input" timeout 5 jack_connect jack_simple_client:output1 "effect:in$side"
wait_for 15 "jalv's output" timeout 5 jack_connect "effect:out$side" system:playback_1
wait_for 15 "sound from jalv" jack_has_sound
announce_and_run "$client"
