#!/bin/bash
# lws.sh SECONDS [OUTDIR]: builds lws_echo.c, starts its libwebsockets echo server on
# a free port of 127.0.0.1 and three clients, then prints "PID n" (the server).
# SECONDS later, or on SIGTERM/SIGINT, ends them cleanly and saves the server's own
# counts for echo_callback as OUTDIR/server.txt ("REASON r calls n len l nested k").
# LWS_HOLD=1: stop the server before its first callback, print "HELD n", and wait
# for a SIGCONT to n.
# LWS_HEAP=1: the server builds its protocol table at run time.
# LWS_VISITS=n: before the PID line, n more clients connect in turn, send 77 bytes and leave.
set -euo pipefail

# shellcheck source=tests/apps/held_common.sh
source "$(dirname -- "$0")/held_common.sh" "$@"
hold=${LWS_HOLD:-0}

# finish PID: ask it to end, and return its exit status.
finish() {
	kill -TERM "$1" 2>/dev/null || true
	await 10 gone "$1" || kill -KILL "$1" || true
	wait "$1"
}

cleanup() {
	local pid
	for pid in $(jobs -p); do kill -KILL "$pid" 2>/dev/null || true; done
	wait 2>/dev/null
	rm -rf "$tmp"
}

quit=0
tmp=$(mktemp -d)
trap cleanup EXIT
trap 'quit=1' TERM INT

gcc -O2 -g -Wall -Wextra ${LWS_HEAP:+-DPROTOCOLS_ON_HEAP} \
	-o "$tmp/lws_echo" "$(dirname -- "$(realpath -- "$0")")/lws_echo.c" \
	-lwebsockets || die "cannot build lws_echo.c"

limit=$((seconds + 120)) # the programs' own backstop; this script ends them earlier
spawn "$tmp/lws_echo" server "$limit" "$tmp/server.txt" >"$tmp/port"
server=$!

held() { stopped "$server" || gone "$server"; }
released() { ((quit)) || ! stopped "$server"; }
reported() { [[ -s $2 ]] || gone "$1"; } # PID FILE
finished() { ((quit)) || gone "$server"; }

if [[ $hold == 1 ]]; then
	{ await 30 held && alive "$server"; } || die "the server did not stop before its first callback"
	echo "HELD $server" >&3
	until await 60 released; do :; done
	! stopped "$server" || die "interrupted while the server was held"
fi

{ await 30 reported "$server" "$tmp/port" && alive "$server"; } || die "the server did not start listening"

for ((visit = 0; visit < ${LWS_VISITS:-0}; visit++)); do
	"$tmp/lws_echo" client 1 "$(<"$tmp/port")" 77 1 >/dev/null || die "a visiting client failed"
done

clients=()
for load in 32:200 1000:50 10000:10; do # bytes per message : messages per second, at most
	spawn "$tmp/lws_echo" client "$limit" "$(<"$tmp/port")" "${load%:*}" "${load#*:}" >"$tmp/$load"
	clients+=($!)
	{ await 30 reported $! "$tmp/$load" && alive $!; } || die "a client did not connect"
done
echo "PID $server" >&3

await "$seconds" finished || true

errors=0
for pid in "${clients[@]}"; do
	finish "$pid" || errors=$((errors + 1))
done
finish "$server" || die "the server did not end cleanly (exit status $?)"
[[ -z $outdir ]] || cp -- "$tmp/server.txt" "$outdir/server.txt"
((errors == 0)) || die "$errors of the clients failed"
