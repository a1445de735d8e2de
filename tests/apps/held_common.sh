# shellcheck shell=bash disable=SC2034 # the scripts use seconds and outdir
# Shared by lws.sh and obs.sh, which take SECONDS [OUTDIR]; source it with their arguments.

# A shell's background job inherits SIGINT ignored, and bash cannot trap it then.
[[ -z $(trap -p INT) ]] || exec env --default-signal=INT bash "$0" "$@"

die() { echo "${0##*/}: $*" >&2; exit 1; }

[[ $# -le 2 && ${1:-} =~ ^(0|[1-9][0-9]{0,5})$ ]] || die "usage: ${0##*/} SECONDS [OUTDIR]"
seconds=$1 outdir=${2:-}
exec 3>&1 >&2 </dev/null # only the HELD and PID lines reach stdout, through fd 3
[[ -z $outdir ]] || mkdir -p -- "$outdir" || die "cannot create $outdir"

alive() { kill -0 "$1" 2>/dev/null; }
gone() { ! alive "$1"; }
stopped() { grep -qs '^State:.T' "/proc/$1/status"; }

# await SECONDS COMMAND...: poll until COMMAND succeeds; fail when the time is up.
await() {
	local end=$((${EPOCHREALTIME/[.,]/} + $1 * 1000000))
	until "${@:2}"; do
		((${EPOCHREALTIME/[.,]/} < end)) || return 1
		sleep 0.05 || true
	done
}

# spawn COMMAND...: run in the background, out of reach of the terminal's Ctrl-C
# (the order of shutdown matters), and never for longer than this script.
spawn() { setsid setpriv --pdeathsig KILL "$@" 3>&- & }
