/* What the user asked for, parsed. */
#ifndef PLAN_OPTIONS_H
#define PLAN_OPTIONS_H

#include "base/vec.h"

#include <cbtrace/trace.h>

enum spec_kind {
	SPEC_FUNCTION,
	SPEC_ADDRESS,
	SPEC_SPAN,
	SPEC_USDT,
	SPEC_CYCLE,
	SPEC_THREAD,
	SPEC_SYSCALL
};
enum exit_method {
	EXIT_AUTO,
	EXIT_RET,
	EXIT_URETPROBE
};

/* --key, --client, --bytes or --instance. */
struct arg_choice {
	bool wanted, is_result, is_signed;
	uint8_t index, size;
};

struct spec {
	enum spec_kind kind;
	char *text; /* as typed */
	char *library, *provider;
	char *name; /* the function, the beginning, the thread or the syscall */
	char *end;
	uint64_t address;
	bool forbidden; /* among the marks: its calls are findings instead */
	uint64_t period_ns, deadline_ns;
	double deadline_share; /* of the period, in place of deadline_ns; 0 for none */
	struct arg_choice key, client, bytes, instance;
};

struct cbt_options {
	VEC(struct spec) specs, marks;
	VEC(const char *) presets; /* the frameworks' own strings, each once */
	bool preset_has_cycles;
	bool audit_syscalls, audit_faults, audit_alloc, audit_locks, audit_library;
	bool passive, whole_thread, events, debuginfod;
	enum exit_method exit_method;
	unsigned sample_hz, keep_late;
	uint64_t skip;
	uint64_t period_ns; /* of the whole process, or 0 */
	bool is_gated;	    /* its rules judge callbacks, so none but those may be chosen */
	VEC(char *) debug_dirs;
	cbt_notice_fn *notice;
	void *notice_context;
};

struct cbt_options *options_copy(const struct cbt_options *options);
void options_free(struct cbt_options *options);

/* Both are false when out of memory. PRESET is not copied. */
bool options_add_preset(struct cbt_options *options, const char *preset);
bool options_add_debug_dir(struct cbt_options *options, const char *path);

#define PLUGINS_PRESET "plugins"

/* Nothing but plug-ins was asked for, so their host is only the framework around them. */
bool options_want_plugins_only(const struct cbt_options *options);

bool options_have_preset(const struct cbt_options *options, const char *preset);

/* Neither -c nor --preset: we choose. */
static inline bool options_are_automatic(const struct cbt_options *options)
{
	return !options->specs.count && !options->presets.count;
}

#endif
