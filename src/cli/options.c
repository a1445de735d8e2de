#include "cli/options.h"

#include "base/error.h"
#include "frameworks/presets.h"
#include "launch/patterns.h"
#include "launch/wait.h"

#include <string.h>

#define ARGUMENTS "arg0 arg1 arg2 arg3 arg4 arg5"
#define MIN_INTERVAL_NS (10 * MILLISECOND)

static bool is(const char *name, const char *wanted)
{
	return strcmp(name, wanted) == 0;
}

static int for_trace(struct args *args, const char *name, const char *value,
		     struct cbt_error *error)
{
	if (is(name, "audit"))
		args->audit = value;
	args->has_callback |= is(name, "callback");
	args->forbids |= is(name, "forbid");
	if (is(name, "exit"))
		args->exit_method = value;
	return cbt_options_set(args->trace, name, value, error);
}

static int for_render(struct args *args, const char *name, const char *value,
		      struct cbt_error *error)
{
	args->has_format |= is(name, "format");
	return cbt_render_options_set(args->render, name, value, error);
}

static int set_flag(struct args *args, const char *name, const char *value, struct cbt_error *error)
{
	(void)value;
	(void)error;
	args->help |= is(name, "help");
	args->version |= is(name, "version");
	args->all |= is(name, "all");
	args->cumulative |= is(name, "cumulative");
	args->follow |= is(name, "follow");
	args->debuginfod |= is(name, "debuginfod");
	args->dry_run |= is(name, "dry-run");
	args->launch.keep_root |= is(name, "keep-root");
	return 0;
}

static int set_once(struct args *args, const char *name, const char *value, struct cbt_error *error)
{
	const char **setting = is(name, "pid")	   ? &args->process
			       : is(name, "cwd")   ? &args->launch.folder
			       : is(name, "junit") ? &args->junit_path
						   : &args->baseline_path;

	if (*setting)
		return fail_usage(error, "it can be given only once");
	*setting = value;
	return 0;
}

static int add_to_list(struct args *args, const char *name, const char *value,
		       struct cbt_error *error)
{
	struct strings *list = is(name, "output")     ? &args->outputs
			       : is(name, "only")     ? &args->only
			       : is(name, "fail-on")  ? &args->rules
			       : is(name, "suppress") ? &args->suppressions
						      : &args->debug_dirs;

	return strings_add(list, value, error);
}

static int set_time(struct args *args, const char *name, const char *value, struct cbt_error *error)
{
	uint64_t *ns = is(name, "duration")   ? &args->duration_ns
		       : is(name, "interval") ? &args->interval_ns
		       : is(name, "grace")    ? &args->launch.grace_ns
					      : &args->sample_period_ns;

	if (cbt_parse_time(value, ns, error))
		return -1;
	if (!*ns)
		return fail_usage(error, "the time must be more than zero");
	if (ns == &args->interval_ns && *ns < MIN_INTERVAL_NS)
		return fail_usage(error, "%s is too short; give at least 10ms", value);
	return 0;
}

static int for_launch(struct args *args, const char *name, const char *value,
		      struct cbt_error *error)
{
	if (is(name, "env"))
		return launch_add_variable(&args->launch, value, error);
	if (is(name, "then"))
		return launch_add_stage(&args->launch, value, error);
	return patterns_add(&args->launch,
			    is(name, "start-on")  ? PATTERN_START
			    : is(name, "stop-on") ? PATTERN_STOP
			    : is(name, "mark")	  ? PATTERN_MARK
						  : PATTERN_SCRAPE,
			    value, error);
}

static struct preset_list preset_help, preset_choices;
static char preset_manual[sizeof(struct preset_list) + 32];

static const struct option_row rows[] = {
	{ .help = "What to trace" },
	{ "pid", "PID|NAME", 'p', ATTACH | TOP | LIST, set_once, "the running process",
	  .completion = COMPLETE_PROCESS,
	  .manual = "The running process. A name must match exactly one." },
	{ "all", NULL, 'a', ATTACH | TOP, set_flag, "every audio server's graph",
	  .manual = "Watch the graph of every audio server, and name the client behind each xrun. "
		    "`sudo cbtrace` alone, and `top` without `-p`, mean this. It places no probe "
		    "unless `-c`, `--preset` or an audit asks for more of each client." },
	{ "follow", NULL, 0, ATTACH, set_flag, "wait for NAME; attach again when it restarts",
	  .manual = "Wait for NAME, and attach again each time it restarts." },
	{ "callback", "SPEC", 'c', TRACING, for_trace, "a callback; repeats", .repeats = true,
	  .completion = COMPLETE_WORD, .choices = "cycle",
	  .manual = "A callback; repeats. Callbacks that run inside one another form the tree. "
		    "The forms of SPEC are below." },
	{ "preset", "NAME", 0, TRACING, for_trace, preset_help.text, .repeats = true,
	  .completion = COMPLETE_WORD, .choices = preset_choices.text, .manual = preset_manual },
	{ "audit", "LIST", 0, TRACING, for_trace,
	  "of syscalls,faults,alloc,locks,library; all;\nrealtime; none (default syscalls,faults)",
	  .completion = COMPLETE_LIST,
	  .choices = "syscalls faults alloc locks library realtime all none",
	  .manual =
		  "Of `syscalls,faults,alloc,locks,library`, in the singular too. `all` is the "
		  "first four, `realtime` is all but `faults`, and `none` is none. The default is "
		  "`syscalls,faults`." },
	{ "forbid", "SPEC", 0, TRACING, for_trace, "a function that no callback may call; repeats",
	  .repeats = true,
	  .manual = "A function that no callback may call, as `[LIB:]FUNC`, a glob or an address; "
		    "repeats. Its calls are findings, and fail any gate." },
	{ "passive", NULL, 0, TRACING, for_trace, "place no probe: time only cycles and threads",
	  .manual = "Place no uprobe, so that nothing of cbtrace can make a thread sleep. Only "
		    "cycles and threads are timed, and what needs a probe is refused." },
	{ "whole-thread", NULL, 0, TRACING, for_trace, "audit between callbacks too",
	  .manual = "Audit a callback's thread between callbacks too, labelled apart." },
	{ "sample", "HZ", 0, TRACING, for_trace, "sample stacks inside callbacks",
	  .manual = "Also sample stacks inside callbacks." },
	{ "skip", "N", 0, TRACING, for_trace, "leave out each root's first N calls",
	  .manual = "Leave out each root's first N calls." },
	{ "mark-on", "SPEC", 0, TRACING, for_trace, "put this function's calls on the timeline",
	  .repeats = true,
	  .manual = "Put calls of this function, such as an xrun handler, on the timeline." },
	{ "keep-late", "N", 0, TRACING, for_trace, "late calls to keep in full (default 100)",
	  .manual = "How many late calls to keep in full. The default is 100." },
	{ "exit", "METHOD", 0, TRACING, for_trace,
	  "auto, ret, or uretprobe, which can crash a\ntarget that throws",
	  .completion = COMPLETE_WORD, .choices = "auto ret uretprobe",
	  .manual = "How a function's exit is caught: `auto`, `ret` or `uretprobe`. A uretprobe "
		    "can crash a target that throws." },

	{ .help = "For the -c before them" },
	{ "period", "TIME", 0, TRACING, for_trace, "expected interval: 10ms, 256/48000 or 30fps",
	  .repeats = true,
	  .manual = "The expected interval, such as `10ms`, `256/48000` or `30fps`. With no `-c` "
		    "before it, that of the whole process." },
	{ "deadline", "TIME|N%", 0, TRACING, for_trace, "budget of a call (default: the period)",
	  .repeats = true,
	  .manual = "The budget of a call. The default is the period, or what a deeper buffer "
		    "allows." },
	{ "key", "argN", 0, TRACING, for_trace,
	  "break down by an argument, from arg0;\n"
	  "add :i32, :u32, :i64 or :u64 for its type",
	  .repeats = true, .completion = COMPLETE_WORD, .choices = ARGUMENTS,
	  .manual = "Break calls down by an argument, counted from `arg0`. Add `:i32`, `:u32`, "
		    "`:i64` or `:u64` for an argument's type; a key is `i32` by default." },
	{ "client", "argN", 0, TRACING, for_trace, "break down by a connection or an object",
	  .repeats = true, .completion = COMPLETE_WORD, .choices = ARGUMENTS,
	  .manual = "The same, for a connection or an object. It is `u64` by default." },
	{ "instance", "argN", 0, TRACING, for_trace,
	  "a node for each value of that argument,\nsuch as each object", .repeats = true,
	  .completion = COMPLETE_WORD, .choices = ARGUMENTS,
	  .manual = "A node for each value of that argument, such as each object." },
	{ "bytes", "argN|ret", 0, TRACING, for_trace, "total a length", .repeats = true,
	  .completion = COMPLETE_WORD, .choices = ARGUMENTS " ret",
	  .manual = "Total a length, which is `i32` by default. Negative lengths add nothing." },

	{ .help = "Time" },
	{ "duration", "TIME", 'd', TRACING, set_time, "stop after TIME, such as 30s",
	  .manual = "Stop after TIME, counted from when the probes are live. A launched command "
		    "is then ended." },
	{ "interval", "TIME", 'i', RECORDING, set_time, "print each window; rewrite the -o files",
	  .manual = "Every TIME (10 ms at least), print that window and rewrite the `-o` files, "
		    "which cover the whole run. In `top`, the time between refreshes." },
	{ "interval", "TIME", 'i', TOP, set_time, "time between refreshes", .manual = NULL },
	{ "cumulative", NULL, 0, RECORDING, set_flag, "with -i, print the run so far",
	  .manual = "With `-i`, print the run so far in place of the window." },

	{ .help = "Input" },
	{ "only", "GLOB", 0, READING, add_to_list, "keep the roots that match; repeats",
	  .repeats = true, .manual = "When reading files, keep the roots that match; repeats." },
	{ "period", "TIME", 0, REPORT, set_time, "what a sample of folded stacks stands for",
	  .manual = "In `report`, the time that one sample of folded stacks stands for." },
	{ "debug-dir", "DIR", 0, READING, add_to_list, "name frames from debug files in DIR",
	  .repeats = true, .completion = COMPLETE_FOLDER, .manual = NULL },
	{ "debuginfod", NULL, 0, READING, set_flag, "fetch debug files from $DEBUGINFOD_URLS",
	  .manual = NULL },

	{ .help = "Reports" },
	{ "format", "LIST", 'f', RENDERING, for_render,
	  "to stdout: of summary,tree,quantize,syscalls,\n"
	  "late,stats,bug, or all; or one of json,\n"
	  "capture, csv, pprof, folded, svg, perfetto,\n"
	  "prometheus, html",
	  .repeats = true, .completion = COMPLETE_LIST,
	  .choices = "summary tree quantize syscalls late stats bug all json capture csv pprof "
		     "folded svg "
		     "perfetto prometheus html",
	  .manual = "To standard output: text sections of "
		    "`summary,tree,quantize,syscalls,late,stats,bug`, or `all` of them; or one of "
		    "`json`, `capture`, "
		    "`csv`, `pprof`, `folded`, `svg`, `perfetto`, `prometheus` and `html`. Without "
		    "`-f` and `-c`, a terminal gets a short report." },
	{ "output", "FILE", 'o', RENDERING, add_to_list,
	  "by extension: .txt .json .cbt .csv .csv.gz\n"
	  ".pb.gz .folded .svg .trace.json .prom .html;\nrepeats",
	  .repeats = true, .completion = COMPLETE_FILE,
	  .manual = "Repeats. The extension gives the format: `.txt .json .cbt .csv .csv.gz "
		    ".pb.gz .folded .svg .trace.json .prom .html`." },
	{ "hist", "LIST", 0, RENDERING, for_render,
	  "what quantize shows, of\nduration,oncpu,offcpu,interval,wakeup",
	  .completion = COMPLETE_LIST, .choices = "duration oncpu offcpu interval wakeup",
	  .manual = "What `quantize` shows, of `duration,oncpu,offcpu,interval,wakeup`." },
	{ "linear", "LO:HI:STEP", 0, RENDERING, for_render, "linear rows, such as 0:2ms:100us",
	  .manual = "Linear rows in place of powers of two." },
	{ "events", NULL, 0, RECORDING, for_trace, "stream each finding and each xrun",
	  .manual = "Stream each finding with its time and stack, and each xrun with its time of "
		    "day, up to 100 of each a second." },
	{ "debug-dir", "DIR", 0, TRACING, for_trace, "look for debug files in DIR too; repeats",
	  .repeats = true, .completion = COMPLETE_FOLDER,
	  .manual = "Also name frames from the debug files in DIR, by build id; repeats." },
	{ "debuginfod", NULL, 0, TRACING, for_trace, "fetch debug files from $DEBUGINFOD_URLS",
	  .manual = "Fetch debug files from the servers in `DEBUGINFOD_URLS`." },

	{ .help = "Gate" },
	{ "fail-on", "RULES", 0, GATING, add_to_list,
	  "exit with 3 on realtime, glitch, syscall,\n"
	  "alloc, lock, library, forbidden, fault,\n"
	  "blocked, late, 'p99>2ms', 'late>0.1%'...",
	  .repeats = true, .completion = COMPLETE_LIST,
	  .choices = "realtime glitch syscall alloc lock library forbidden fault blocked late",
	  .manual = "Of `realtime,glitch,syscall,alloc,lock,library,forbidden,fault,blocked,late`, "
		    "and limits such as `'p99>2ms'`, "
		    "`'late>0.1%'` or `'process:oncpu.p99.9>1ms'`, which a shell needs quoted. "
		    "Turns on the audits that it needs, and `--exit=ret`." },
	{ "suppress", "FILE", 0, GATING, add_to_list, "allow the findings in its KIND:GLOB lines",
	  .repeats = true, .completion = COMPLETE_FILE,
	  .manual = "Allow the findings that match its `KIND:GLOB` lines; repeats. It may be a "
		    "suppression file of RealtimeSanitizer's." },
	{ "baseline", "FILE", 0, GATING, set_once, "fail only on what this capture lacks",
	  .completion = COMPLETE_FILE, .manual = "Fail only on what this capture lacks." },
	{ "junit", "FILE", 0, GATING, set_once, "also write the outcome as JUnit XML",
	  .completion = COMPLETE_FILE,
	  .manual = "Also write the outcome as JUnit XML, with a case for each plug-in or "
		    "callback." },

	{ .help = "For a launched command" },
	{ "cwd", "DIR", 0, LAUNCH, set_once, "its working folder", .completion = COMPLETE_FOLDER,
	  .manual = "Its working folder." },
	{ "env", "K=V", 0, LAUNCH, for_launch, "a variable for it; repeats", .repeats = true,
	  .manual = "A variable for it; repeats." },
	{ "keep-root", NULL, 0, LAUNCH, set_flag, "run it as root, not as sudo's user",
	  .manual = "Run it as root, not as the user who ran `sudo`." },
	{ "grace", "TIME", 0, LAUNCH, set_time, "from SIGTERM to SIGKILL (default 3s)",
	  .manual = "The time from SIGTERM to SIGKILL when it is cancelled. The default is `3s`." },
	{ "dry-run", NULL, 0, LAUNCH, set_flag, "check, print the commands, and run nothing",
	  .manual = "Check everything, print the commands, and run nothing." },
	{ "start-on", "RE", 0, LAUNCH, for_launch, "measure from a line of output that matches",
	  .repeats = true,
	  .manual = "Start measuring at a line of its output that matches this POSIX extended "
		    "expression." },
	{ "stop-on", "RE", 0, LAUNCH, for_launch, "stop measuring at a line that matches",
	  .repeats = true, .manual = "Stop measuring at such a line." },
	{ "mark", "RE", 0, LAUNCH, for_launch, "put matching lines on the timeline",
	  .repeats = true, .manual = "Put matching lines on the timeline." },
	{ "scrape", "KEY=RE", 0, LAUNCH, for_launch, "keep group 1 of the last match",
	  .repeats = true, .manual = "Keep group 1 of the last match." },
	{ "then", "'CMD ARGS'", 0, LAUNCH, for_launch,
	  "a later stage; repeats. It may use\n{stage0.capture} and {stageN.KEY}", .repeats = true,
	  .completion = COMPLETE_COMMAND,
	  .manual = "A later stage, split with a shell's quoting but run without a shell; "
		    "repeats. `{stage0.capture}` and `{stageN.KEY}` are replaced." },

	{ .help = "General" },
	{ "help", NULL, 'h', ALL, set_flag, "this text",
	  .manual = "The options of the command or subcommand, after examples." },
	{ "version", NULL, 'V', ALL, set_flag, "the version", .manual = "The version." },
	{ 0 },
};

const struct option_row *option_rows(void)
{
	if (!*preset_manual) {
		preset_help = presets_join(", ", " or ");
		preset_choices = presets_join(" ", " ");
		snprintf(preset_manual, sizeof(preset_manual), "Ready specs for `%s`.",
			 presets_join("`, `", "` or `").text);
	}
	return rows;
}
