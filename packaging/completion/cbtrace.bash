# Bash completion for cbtrace.
# shellcheck shell=bash

_cbtrace_options() {
    local tracing='-c --callback --preset --audit --whole-thread --sample --skip --mark-on
        --keep-late --exit --period --deadline --key --client --bytes -d --duration -i --interval
        --debug-dir --debuginfod'
    local reading='--only --debug-dir --debuginfod'
    local rendering='-f --format -o --output --hist --linear'
    local gating='--fail-on --suppress --baseline'

    echo -h --help -V --version
    case $1 in
    top) echo "-p --pid $tracing" ;;
    list) echo -p --pid ;;
    report) echo "$reading $rendering --period" ;;
    merge) echo "$reading $rendering" ;;
    diff) echo "$reading" ;;
    check) echo "$reading $gating" ;;
    doctor) ;;
    *) echo "-p --pid --follow $tracing $rendering $gating --cumulative --events --cwd --env
        --keep-root --grace --dry-run --start-on --stop-on --mark --scrape --then" ;;
    esac
}

# Completes the last item of the comma-separated list $1 from the words in $2.
_cbtrace_list() {
    local item=${1##*,}

    mapfile -t COMPREPLY < <(compgen -P "${1%"$item"}" -W "$2" -- "$item")
}

# Completes $2 as a file (-f), folder (-d) or command (-c).
_cbtrace_path() {
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen "$1" -- "$2")
}

# Other users choose these names, so they must never be expanded, as compgen -W would.
_cbtrace_process() {
    local name

    while IFS= read -r name; do
        [[ $name != "$1"* ]] || COMPREPLY+=("$(printf %q "$name")")
    done < <(ps -N --ppid 2 -p 2 -o comm= | sort -u)
}

_cbtrace() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} i

    COMPREPLY=()
    for ((i = 1; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            if ((i + 1 == COMP_CWORD)); then _cbtrace_path -c "$word"; else _cbtrace_path -f "$word"; fi
            return
        fi
    done
    [[ $word != = ]] || word=
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}

    case $previous in
    -p | --pid) _cbtrace_process "$word" ;;
    -c | --callback) _cbtrace_list "$word" cycle ;;
    --preset) _cbtrace_list "$word" 'obs lws jack portaudio pipewire' ;;
    --audit) _cbtrace_list "$word" 'syscalls faults alloc locks all none' ;;
    --exit) _cbtrace_list "$word" 'auto ret uretprobe' ;;
    --hist) _cbtrace_list "$word" 'duration oncpu offcpu interval wakeup' ;;
    --fail-on) _cbtrace_list "$word" 'syscall alloc lock fault blocked late' ;;
    --key | --client | --bytes) _cbtrace_list "$word" 'arg0 arg1 arg2 arg3 arg4 arg5' ;;
    -f | --format) _cbtrace_list "$word" 'summary tree quantize syscalls late stats json capture
        csv pprof folded svg perfetto prometheus html' ;;
    -o | --output | --suppress | --baseline) _cbtrace_path -f "$word" ;;
    --cwd | --debug-dir) _cbtrace_path -d "$word" ;;
    -d | --duration | -i | --interval | --sample | --skip | --mark-on | --keep-late | --period | \
        --deadline | --linear | --only | --env | --grace | --start-on | --stop-on | --mark | \
        --scrape | --then) ;;
    *)
        if [[ $word == -* ]]; then
            _cbtrace_list "$word" "$(_cbtrace_options "${COMP_WORDS[1]}")"
        elif ((COMP_CWORD == 1)); then
            _cbtrace_list "$word" 'top list report diff merge check doctor'
        elif [[ ${COMP_WORDS[1]} =~ ^(report|diff|merge|check)$ ]]; then
            _cbtrace_path -f "$word"
        fi
        ;;
    esac
}

complete -F _cbtrace cbtrace
