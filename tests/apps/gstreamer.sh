#!/bin/bash
# Usage: gstreamer.sh SECONDS
# Starts a live GStreamer pipeline that encodes to $WORK/stream in time with its clock. Prints
# "PID n" once data is flowing, then runs for SECONDS.
# Env: MEDIA=audio (default: Opus, 80 bytes every 10 ms) or video (x264, 30 frames a second, of SIZE
# 320x180 and PRESET ultrafast), EXTRA (an element before the encoder, such as
# "identity sleep-time=15000"), and those of audio_common.sh.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=audio_common.sh
. "$(dirname "${BASH_SOURCE[0]}")/audio_common.sh"

SIZE=${SIZE:-320x180}
read -ra extra <<<"${EXTRA:-identity}"
case ${MEDIA:-audio} in
audio)
    pipeline=(audiotestsrc is-live=true samplesperbuffer=480 ! "audio/x-raw,rate=$RATE"
        ! audioconvert ! audioecho delay=50000000 intensity=0.3 ! audioconvert ! "${extra[@]}"
        ! opusenc frame-size=10 bitrate-type=cbr bitrate=64000)
    ;;
video)
    pipeline=(videotestsrc is-live=true pattern=snow
        ! "video/x-raw,format=I420,width=${SIZE%x*},height=${SIZE#*x},framerate=30/1" ! "${extra[@]}"
        ! x264enc tune=zerolatency threads=1 "speed-preset=${PRESET:-ultrafast}"
        ! "video/x-h264,stream-format=byte-stream")
    ;;
*) bad_usage "MEDIA must be audio or video" ;;
esac

setup "$@"
# A private HOME would make GStreamer scan its plug-ins anew, for seconds, on each run.
spawn gstreamer gst-launch-1.0 "${pipeline[@]}" ! queue \
    ! filesink sync=true buffer-mode=unbuffered "location=$TMP/stream"
client=$!
wait_for 60 "data from GStreamer" test -s "$TMP/stream"
announce_and_run "$client"
