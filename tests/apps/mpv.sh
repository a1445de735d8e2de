#!/bin/bash
# Usage: mpv.sh SECONDS
# Starts mpv, which decodes and filters 30 frames a second, and leaves none out. Prints "PID n" once
# it has shown a frame, then runs for SECONDS. It counts them in $WORK/mpv.log.
# Env: VF (FFmpeg's filters, by default hflip), and those of audio_common.sh.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=audio_common.sh
. "$(dirname "${BASH_SOURCE[0]}")/audio_common.sh"

setup "$@"
isolate

ffmpeg -nostdin -v error -f lavfi -i testsrc2=size=320x180:rate=30 -t 30 -preset ultrafast \
    "$TMP/clip.mp4" || die "could not make a clip"
# shellcheck disable=SC2016 # mpv expands it
spawn mpv mpv --no-config --vo=null --ao=null --framedrop=no --loop "--vf=lavfi=[${VF:-hflip}]" \
    '--term-status-msg=frame=${estimated-frame-number};' "$TMP/clip.mp4"
client=$!
wait_for 30 "a frame from mpv" grep -q 'frame=[1-9]' "$TMP/mpv.log"
announce_and_run "$client"
