#!/bin/bash
# Usage: liquidsoap.sh SECONDS
# Starts Liquidsoap, which encodes a tone as MP3, to nowhere, in frames of 40 ms. Prints "PID n" once
# it is streaming, then runs for SECONDS. Env: STALL=1 (every 50 frames, a script on the streaming
# thread waits for a child that takes half a second), and those of audio_common.sh.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=audio_common.sh
. "$(dirname "${BASH_SOURCE[0]}")/audio_common.sh"

STALL=${STALL:-0}
[[ $STALL == [01] ]] || bad_usage "STALL must be 0 or 1"

setup "$@"
isolate

cat >"$TMP/radio.liq" <<LIQ
settings.init.allow_root.set(true)
log.stdout.set(true)
log.file.set(false)
frames = ref(0)
def count() =
  frames := !frames + 1
  if $STALL == 1 and !frames mod 50 == 0 then
    ignore(process.run("sleep 0.5"))
    log("The script stalled the stream")
  end
end
output.file(%mp3, "/dev/null", source.on_frame(amplify(0.5, sine(440.)), count))
LIQ
spawn liquidsoap liquidsoap "$TMP/radio.liq"
client=$!
wait_for 60 "Liquidsoap to stream" grep -q "Streaming loop starts" "$TMP/liquidsoap.log"
announce_and_run "$client"
