#include "discover/list.h"

#include "base/text.h"
#include "binary/demangle.h"
#include "binary/usdt.h"
#include "discover/plugins/list.h"
#include "discover/threads.h"
#include "discover/wait_pattern.h"
#include "frameworks/framework.h"
#include "plan/names.h"
#include "plan/spec.h"
#include "process/syscalls.h"
#include "process/threads.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <string.h>

/* Without a glob, a module with more functions than this is only counted. */
#define MAX_UNASKED 200

struct listing {
	const struct process *process; /* or NULL, for the one file */
	struct module *file;
	const char *library; /* of the glob, or NULL */
	struct pattern pattern;
	bool has_glob;
	FILE *out;
};

PRINTF_LIKE(2, 3) static void print_line(FILE *out, const char *format, ...)
{
	char line[2 * SPEC_MAX_LENGTH];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	text_make_printable(line);
	fprintf(out, "%s\n", line);
}

static void print_thread(FILE *out, const struct thread_waits *thread)
{
	const struct wait_pattern *main = thread->main;
	const char *syscall = syscall_name(main->wait.syscall, false);
	const char *operation = syscall && strcmp(syscall, "futex") == 0
					? futex_operation_name(main->wait.operation)
					: NULL;
	char wait[64];

	snprintf(wait, sizeof(wait), "%s%s%s%s", syscall ? syscall : "?", operation ? "(" : "",
		 operation ? operation : "", operation ? ")" : "");
	print_line(out, "  cycle:%-9d %-15s %8.1f %9.3f  %-14s %4d  %s%s%s", thread->thread.tid,
		   thread->thread.comm, 1e9 / (double)main->period_ns,
		   (double)main->period_ns / 1e6, policy_name(thread->thread.policy),
		   thread->thread.priority, wait, main->framework ? " in " : "",
		   main->framework ? main->framework->title : "");
}

static void print_others(FILE *out, const struct process *process,
			 const struct process_waits *waits)
{
	struct process_threads threads = { 0 };
	bool any = false;

	process_list_threads(process, &threads);
	VEC_EACH(thread, &threads.list) {
		bool is_periodic = false;

		VEC_EACH(measured, &waits->threads)
			is_periodic |=
				measured->thread.tid == thread->tid && measured->main->steady;
		if (is_periodic)
			continue;
		if (!any)
			fputs("\nOther threads:\n", out);
		any = true;
		print_line(out, "  thread:%-8d %-15s %-14s %4d", thread->tid, thread->comm,
			   policy_name(thread->policy), thread->priority);
	}
	VEC_FREE(&threads.list);
}

static int print_threads(FILE *out, const struct process *process, const struct watch *watch,
			 struct cbt_error *error)
{
	struct process_waits waits = { 0 };
	bool measured = !watch || waits_measure(&waits, process, watch), any = false;

	fputs("Periodic threads:\n", out);
	VEC_EACH(thread, &waits.threads) {
		if (!thread->main->steady || !thread->main->period_ns)
			continue;
		if (!any)
			fprintf(out, "  %-15s %-15s %8s %9s  %-14s %4s  %s\n", "SPEC", "NAME",
				"RATE/s", "PERIOD/ms", "POLICY", "PRIO", "WAIT");
		any = true;
		print_thread(out, thread);
	}
	if (!any)
		fputs(watch ? "  none\n"
			    : "  unknown: watching them needs root, so run this with sudo\n",
		      out);
	print_others(out, process, &waits);
	waits_free(&waits);
	return measured ? 0 : fail_memory(error);
}

static bool is_listed(const struct listing *listing, const struct symbol *symbol)
{
	return !symbol->ifunc && symbol_part(symbol) != PART_COLD &&
	       (!listing->has_glob || pattern_match(&listing->pattern, symbol) != MATCH_NONE);
}

static size_t print_functions(const struct listing *listing, struct module *module)
{
	size_t count, listed = 0;
	const struct symbol *symbols = module_functions(module, &count);
	char *previous = NULL;

	for (size_t i = 0; i < count; i++)
		listed += is_listed(listing, &symbols[i]);
	if (listed && !listing->has_glob && listing->process &&
	    (module != listing->process->executable || listed > MAX_UNASKED)) {
		print_line(listing->out, "  %s:*  (%zu functions)", module_name(module), listed);
		return listed;
	}
	for (size_t i = 0; listed && i < count; i++) {
		char *title =
			is_listed(listing, &symbols[i]) ? symbol_title(&symbols[i], true) : NULL;

		if (!title)
			continue;
		if (!previous || strcmp(previous, title) != 0)
			print_line(listing->out, "  %s:%s", module_name(module), title);
		free(previous);
		previous = title;
	}
	free(previous);
	return listed;
}

static size_t print_probes(const struct listing *listing, struct module *module)
{
	size_t count, listed = 0;
	const struct usdt_probe *probes = module_usdt_probes(module, &count);

	for (size_t i = 0; i < count; i++) {
		const struct usdt_probe *probe = &probes[i];
		int arguments = USDT_MAX_ARGS;
		bool skip = listing->has_glob && fnmatch(listing->pattern.text, probe->name, 0) &&
			    fnmatch(listing->pattern.text, probe->provider, 0);

		for (size_t j = 0; j < i && !skip; j++)
			skip = strcmp(probes[j].name, probe->name) == 0 &&
			       strcmp(probes[j].provider, probe->provider) == 0;
		if (skip)
			continue;
		while (arguments && probe->args[arguments - 1].place == ARG_NONE)
			arguments--;
		print_line(listing->out, "  usdt:%s:%s:%s  (%d argument%s)", module_name(module),
			   probe->provider, probe->name, arguments, arguments == 1 ? "" : "s");
		listed++;
	}
	return listed;
}

static size_t print_section(const struct listing *listing, const char *title,
			    size_t (*print)(const struct listing *, struct module *))
{
	const struct process *process = listing->process;
	const struct module *previous = NULL;
	size_t listed = 0;

	fprintf(listing->out, "\n%s:\n", title);
	if (!process)
		listed = print(listing, listing->file);
	for (size_t i = 0; process && i < process->mappings.count; i++) {
		const struct mapping *mapping = &process->mappings.items[i];

		if (mapping->gone || mapping->module == previous || module_fd(mapping->module) < 0)
			continue;
		previous = mapping->module;
		if (library_matches(listing->library, process, mapping->module))
			listed += print(listing, mapping->module);
	}
	if (!listed)
		fputs(listing->has_glob ? "  none match\n" : "  none\n", listing->out);
	return listed;
}

/* The listing borrows from SPEC. */
static void take_glob(struct listing *listing, const char *glob, struct spec *spec)
{
	bool is_function =
		glob && spec_parse(spec, glob, false, NULL) == 0 && spec->kind == SPEC_FUNCTION;

	listing->library = is_function ? spec->library : NULL;
	if (glob)
		pattern_init(&listing->pattern, is_function ? spec->name : glob);
}

int discovery_list_file(struct module *file, const char *glob, FILE *out, struct cbt_error *error)
{
	struct listing listing = { .file = file, .has_glob = glob != NULL, .out = out };
	struct spec spec = { 0 };

	if (!plugins_list(file, out))
		return fail_memory(error);
	take_glob(&listing, glob, &spec);
	print_section(&listing, "Functions", print_functions);
	print_section(&listing, "USDT probes", print_probes);
	spec_free(&spec);
	return 0;
}

int discovery_list(const struct process *process, const struct watch *watch, const char *glob,
		   FILE *out, struct cbt_error *error)
{
	struct listing listing = { .process = process, .has_glob = glob != NULL, .out = out };
	struct spec spec = { 0 };
	size_t listed = 0;
	int result;

	take_glob(&listing, glob, &spec);
	result = print_threads(out, process, watch, error);
	if (result == 0) {
		listed = print_section(&listing, "Functions", print_functions);
		listed += print_section(&listing, "USDT probes", print_probes);
	}
	if (result == 0 && !glob)
		fprintf(out, "\nTo see a library's functions: cbtrace list -p %d 'LIB:*'\n",
			process->pid);
	else if (result == 0 && !listed && !listing.pattern.has_wildcards)
		print_line(out, "Names are matched whole; for a part of one, give '*%s*'",
			   listing.pattern.text);
	spec_free(&spec);
	return result;
}
