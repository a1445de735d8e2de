/* The public options: names and text become a struct cbt_options. */
#include "api/gate.h"
#include "frameworks/presets.h"
#include "frameworks/table.h"
#include "plan/spec.h"
#include "plan/values.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define DEFAULT_KEEP_LATE 100
#define MAX_KEEP_LATE 1000
#define MAX_SAMPLE_HZ 20000
#define MAX_DEADLINE_SHARE 100

/* One call of cbt_options_set. */
struct setting {
	struct cbt_options *options;
	struct spec *spec; /* the latest callback */
	const char *name, *value;
	struct cbt_error *error;
};

static int refuse(const struct setting *setting, const char *remedy)
{
	return fail_usage(setting->error, "bad --%s '%.200s': %s", setting->name, setting->value,
			  remedy);
}

static int add_spec(const struct setting *setting)
{
	struct cbt_options *options = setting->options;
	bool forbidden = strcmp(setting->name, "forbid") == 0;
	bool is_mark = forbidden || strcmp(setting->name, "mark-on") == 0;
	struct spec spec, *added;

	if (options->specs.count + options->marks.count >= PLAN_MAX_CALLBACKS)
		return fail_usage(setting->error, "more than %d specs: trace fewer at a time",
				  PLAN_MAX_CALLBACKS);
	if (spec_parse(&spec, setting->value, is_mark && !forbidden, setting->error))
		return -1;
	if (forbidden && spec.kind != SPEC_FUNCTION && spec.kind != SPEC_ADDRESS) {
		spec_free(&spec);
		return refuse(setting, "give [LIB:]FUNC, a glob, or LIB:0xADDRESS");
	}
	spec.forbidden = forbidden;
	spec.period_ns = is_mark ? 0 : options->period_ns;
	added = is_mark ? VEC_ADD(&options->marks) : VEC_ADD(&options->specs);
	if (!added) {
		spec_free(&spec);
		return fail_memory(setting->error);
	}
	*added = spec;
	return 0;
}

static int refuse_for_syscall(const struct setting *setting)
{
	return refuse(setting, "a syscall is only timed, and cannot be late: put it after the -c "
			       "of a callback");
}

static int set_period(const struct setting *setting)
{
	if (setting->spec && setting->spec->kind == SPEC_SYSCALL)
		return refuse_for_syscall(setting);
	return parse_period(setting->value,
			    setting->spec ? &setting->spec->period_ns
					  : &setting->options->period_ns,
			    setting->error);
}

static int set_deadline(const struct setting *setting)
{
	double share = 0;
	uint64_t ns = 0;

	if (setting->spec->kind == SPEC_SYSCALL)
		return refuse_for_syscall(setting);
	if (!strchr(setting->value, '%')) {
		if (cbt_parse_time(setting->value, &ns, setting->error))
			return -1;
	} else if (!parse_percentage(setting->value, &share) || share <= 0 ||
		   share > MAX_DEADLINE_SHARE) {
		return refuse(setting, "give a share of the period, as in 50%, or a time");
	}
	setting->spec->deadline_ns = ns;
	setting->spec->deadline_share = share;
	return 0;
}

static int set_argument(const struct setting *setting)
{
	bool is_client = strcmp(setting->name, "client") == 0;
	bool is_bytes = strcmp(setting->name, "bytes") == 0;
	bool is_instance = strcmp(setting->name, "instance") == 0;
	bool is_pointer = is_client || is_instance;
	struct arg_choice choice = { .is_signed = !is_pointer, .size = is_pointer ? 8 : 4 };
	struct spec *spec = setting->spec;

	if (spec->kind == SPEC_SYSCALL)
		return refuse(setting, "a syscall's arguments are not read: put it after the -c "
				       "of a function, a span or a USDT pair");
	if (spec_names_threads(spec))
		return refuse(setting, "a cycle or thread has no arguments: put it after the -c "
				       "of a function, a span or a USDT pair");
	if (!parse_arg_choice(setting->value, &choice) || (choice.is_result && !is_bytes))
		return refuse(setting, is_bytes ? "give arg0 to arg11 or ret, with :i32, :u32, "
						  ":i64 or :u64 if need be"
						: "give arg0 to arg11, with :i32, :u32, :i64 or "
						  ":u64 if need be");
	if (choice.is_result && spec->end)
		return refuse(setting, "a span returns nothing: give an argument of its beginning");
	if (is_bytes)
		spec->bytes = choice;
	else if (is_client)
		spec->client = choice;
	else if (is_instance)
		spec->instance = choice;
	else
		spec->key = choice;
	return 0;
}

/* Takes the next word off a comma-separated LIST, which becomes NULL after the last. */
static void next_word(const char **list, char *word, size_t size)
{
	const char *start = *list + strspn(*list, " ");
	size_t length = strcspn(start, ",");

	*list = start[length] ? start + length + 1 : NULL;
	while (length && start[length - 1] == ' ')
		length--;
	snprintf(word, size, "%.*s", (int)(length < size ? length : size), start);
}

static int refuse_preset(const struct setting *setting)
{
	char remedy[sizeof(struct preset_list) + 8];

	snprintf(remedy, sizeof(remedy), "give %s", presets_join(", ", " or ").text);
	return refuse(setting, remedy);
}

static const struct framework *next_preset(const char **list)
{
	char word[32];

	next_word(list, word, sizeof(word));
	return framework_of_preset(word);
}

static int set_preset(const struct setting *setting)
{
	/* A list that is refused changes nothing. */
	for (const char *list = setting->value; list;)
		if (!next_preset(&list))
			return refuse_preset(setting);
	for (const char *list = setting->value; list;) {
		const struct framework *framework = next_preset(&list);

		if (!options_add_preset(setting->options, framework->preset))
			return fail_memory(setting->error);
		setting->options->preset_has_cycles |= framework->has_cycles;
	}
	return 0;
}

/* The kinds of finding have the names of the gate's rules, in the singular or the plural. */
static unsigned audits_named(const char *word)
{
	int kind = gate_kind_named(word);

	if (strcasecmp(word, "all") == 0)
		return AUDIT_ALL;
	if (kind == RULE_REALTIME)
		return AUDIT_REALTIME;
	return kind >= 0 && kind <= FINDING_LIBRARY ? 1U << kind : 0;
}

static int set_audit(const struct setting *setting)
{
	unsigned wanted = 0;
	char word[32];

	for (const char *list = setting->value; list && strcasecmp(setting->value, "none") != 0;) {
		next_word(&list, word, sizeof(word));
		if (!audits_named(word))
			return refuse(setting,
				      "give a list of syscalls,faults,alloc,locks,library, or "
				      "realtime, all or none");
		wanted |= audits_named(word);
	}
	setting->options->audit_syscalls = wanted & AUDIT_SYSCALLS;
	setting->options->audit_faults = wanted & AUDIT_FAULTS;
	setting->options->audit_alloc = wanted & AUDIT_ALLOC;
	setting->options->audit_locks = wanted & AUDIT_LOCKS;
	setting->options->audit_library = wanted & AUDIT_LIBRARY;
	return 0;
}

static int set_number(const struct setting *setting, unsigned least, unsigned most,
		      unsigned *number)
{
	uint64_t value;
	char remedy[64];

	if (parse_unsigned(setting->value, 10, &value) && value >= least && value <= most) {
		*number = (unsigned)value;
		return 0;
	}
	snprintf(remedy, sizeof(remedy), "give a whole number from %u to %u", least, most);
	return refuse(setting, remedy);
}

static int set_sample(const struct setting *setting)
{
	return set_number(setting, 1, MAX_SAMPLE_HZ, &setting->options->sample_hz);
}

static int set_keep_late(const struct setting *setting)
{
	return set_number(setting, 0, MAX_KEEP_LATE, &setting->options->keep_late);
}

static int set_skip(const struct setting *setting)
{
	unsigned skip = 0;

	if (set_number(setting, 0, UINT32_MAX, &skip))
		return -1;
	setting->options->skip = skip;
	return 0;
}

static int set_exit(const struct setting *setting)
{
	static const char *const methods[] = {
		[EXIT_AUTO] = "auto", [EXIT_RET] = "ret", [EXIT_URETPROBE] = "uretprobe"
	};

	for (size_t i = 0; i < ARRAY_LENGTH(methods); i++)
		if (strcasecmp(setting->value, methods[i]) == 0) {
			setting->options->exit_method = (enum exit_method)i;
			return 0;
		}
	return refuse(setting, "give auto, ret or uretprobe");
}

static int set_debug_dir(const struct setting *setting)
{
	struct stat status;

	if (stat(setting->value, &status) != 0 || !S_ISDIR(status.st_mode))
		return refuse(setting, "there is no such folder: give one that holds debug files");
	return options_add_debug_dir(setting->options, setting->value)
		       ? 0
		       : fail_memory(setting->error);
}

static const struct {
	const char *name;
	int (*set)(const struct setting *setting);
	bool follows_callback;
} setters[] = {
	{ "callback", add_spec, false },       { "mark-on", add_spec, false },
	{ "period", set_period, false },       { "deadline", set_deadline, true },
	{ "key", set_argument, true },	       { "client", set_argument, true },
	{ "bytes", set_argument, true },       { "instance", set_argument, true },
	{ "preset", set_preset, false },       { "audit", set_audit, false },
	{ "sample", set_sample, false },       { "skip", set_skip, false },
	{ "exit", set_exit, false },	       { "keep-late", set_keep_late, false },
	{ "debug-dir", set_debug_dir, false }, { "forbid", add_spec, false },
};

static int set_flag(const struct setting *setting, bool *flag)
{
	if (setting->value)
		return fail_usage(setting->error, "--%s takes no value", setting->name);
	*flag = true;
	return 0;
}

int cbt_options_set(struct cbt_options *options, const char *name, const char *value,
		    struct cbt_error *error)
{
	struct setting setting = { options, NULL, name, value, error };

	if (strcmp(name, "whole-thread") == 0)
		return set_flag(&setting, &options->whole_thread);
	if (strcmp(name, "passive") == 0)
		return set_flag(&setting, &options->passive);
	if (strcmp(name, "events") == 0)
		return set_flag(&setting, &options->events);
	if (strcmp(name, "debuginfod") == 0)
		return set_flag(&setting, &options->debuginfod);
	if (options->specs.count)
		setting.spec = &options->specs.items[options->specs.count - 1];
	for (size_t i = 0; i < ARRAY_LENGTH(setters); i++) {
		if (strcmp(name, setters[i].name) != 0)
			continue;
		if (!value)
			return fail_usage(error, "--%s needs a value", name);
		if (setters[i].follows_callback && !setting.spec)
			return fail_usage(
				error, "--%s applies to the -c before it: write -c %s --%s %.200s",
				name, setters[i].set == set_argument ? "FUNC" : "cycle", name,
				value);
		return setters[i].set(&setting);
	}
	return fail_usage(error, "there is no option '%.200s': see cbtrace --help", name);
}

void cbt_options_on_notice(struct cbt_options *options, cbt_notice_fn *notice, void *context)
{
	options->notice = notice;
	options->notice_context = context;
}

struct cbt_options *cbt_options_new(void)
{
	struct cbt_options *options = calloc(1, sizeof(*options));

	if (options) {
		options->audit_syscalls = options->audit_faults = true;
		options->keep_late = DEFAULT_KEEP_LATE;
	}
	return options;
}

void cbt_options_free(struct cbt_options *options)
{
	options_free(options);
}

int cbt_parse_time(const char *text, uint64_t *ns, struct cbt_error *error)
{
	return parse_time(text, ns, error);
}
