#!/bin/bash
# Usage: ardour.sh SECONDS
# Starts a private jackd (dummy backend, 48 kHz) and Ardour without its window: two DSP threads and
# four tracks, with Calf Reverb, two LSP plug-ins and two instances of burn.c. Prints "PID n"
# (Ardour) once it rolls, then runs for SECONDS.
# Env: SPIKE=1 (the instance on "Vocals" overruns once a second), and those of audio_common.sh.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=audio_common.sh
. "$(dirname "${BASH_SOURCE[0]}")/audio_common.sh"

SPIKE=${SPIKE:-0}
[[ $SPIKE == [01] ]] || bad_usage "SPIKE must be 0 or 1"

setup "$@"
isolate
offer_lv2 calf lsp-plugins

cat >"$TMP/session.lua" <<LUA
ARDOUR.config():set_processor_usage(0)
AudioEngine:set_backend("JACK", "", "")
session = create_session("$TMP/session", "session", $RATE)
-- Each plug-in is its URI, then the values of its controls.
function track(name, ...)
    local track = session:new_audio_track(1, 2, nil, 1, name, ARDOUR.PresentationInfo.max_order,
                                          ARDOUR.TrackMode.Normal, true):front()
    for place, wanted in ipairs({...}) do
        sleep(0.1)
        local plugin = ARDOUR.LuaAPI.new_plugin(session, wanted[1], ARDOUR.PluginType.LV2, "")
        assert(not plugin:isnil(), wanted[1])
        track:add_processor_by_index(plugin, place - 1, nil, true)
        for i = 2, #wanted do ARDOUR.LuaAPI.set_processor_param(plugin, i - 2, wanted[i]) end
    end
end
track("Drums", {"http://calf.sourceforge.net/plugins/Reverb"})
track("Bass", {"http://lsp-plug.in/plugins/lv2/mb_compressor_mono"},
      {"http://lsp-plug.in/plugins/lv2/limiter_mono"})
track("Guitar", {"urn:cbtrace:burn", 50, 0})
track("Vocals", {"urn:cbtrace:burn", 600, $((SPIKE * PERIOD * 1500000 / RATE))})
session:request_roll(ARDOUR.TransportRequestSource.TRS_UI)
sleep(0.5)
io.open("$TMP/rolling", "w"):close()
for i = 1, $((DURATION + 60)) do sleep(1) end
LUA

settled() {
    [[ -e $TMP/rolling ]] || grep -q HALTED "$TMP/ardour.log" || ! kill -0 "$client" ||
        ((SECONDS > give_up_at))
}

# While it creates the session, Ardour sometimes garbles a request to JACK. It then hangs, or loses
# its connection.
for try in 1 2 3 4 5 6; do
    rm -rf "$TMP/session" "$TMP/rolling"
    start_jackd
    give_up_at=$((SECONDS + 20))
    spawn ardour "$(compgen -G '/usr/bin/ardour[0-9]*-lua')" "$TMP/session.lua"
    client=$!
    wait_for 60 "Ardour to roll" settled
    if [[ -e $TMP/rolling ]] && grep -qs '^RT-' "/proc/$client/task/"*/comm; then break; fi
    ((try < 6)) || die "Ardour did not stay connected"
    stop_last
    stop_last
done
announce_and_run "$client"
