#!/bin/bash
# Usage: ffmpeg.sh SECONDS
# Starts ffmpeg -re, which filters 30 frames a second and encodes them with x264, to nowhere. Prints
# "PID n" once it has made a frame, then runs for SECONDS. It counts them in $WORK/progress.
# Env: SIZE (default 320x180), VF (hflip), PRESET (ultrafast), TUNE (zerolatency), THREADS (1, of the
# filters and of x264), OUTPUT (a file or FIFO that gets a lossless stream), INPUT_SPEED (the frames
# come from another ffmpeg, at this share of real time), and those of audio_common.sh.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=audio_common.sh
. "$(dirname "${BASH_SOURCE[0]}")/audio_common.sh"

setup "$@"
isolate

output=(-f null -)
[[ -z ${OUTPUT:-} ]] || output=(-qp 0 -f mpegts -y "$OUTPUT")
input=(-f lavfi -i "testsrc2=size=${SIZE:-320x180}:rate=30")
if [[ -n ${INPUT_SPEED:-} ]]; then
    mkfifo "$TMP/input"
    spawn sender ffmpeg -nostdin -nostats -readrate "$INPUT_SPEED" "${input[@]}" \
        -f yuv4mpegpipe -y "$TMP/input"
    input=(-i "$TMP/input")
fi
spawn ffmpeg ffmpeg -nostdin -nostats -progress "$TMP/progress" -stats_period 0.05 \
    -re "${input[@]}" -filter_threads "${THREADS:-1}" -vf "${VF:-hflip}" \
    -c:v libx264 -threads "${THREADS:-1}" -tune "${TUNE:-zerolatency}" \
    -preset "${PRESET:-ultrafast}" "${output[@]}"
client=$!
wait_for 30 "a frame from ffmpeg" grep -q '^frame=[1-9]' "$TMP/progress"
announce_and_run "$client"
