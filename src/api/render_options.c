#include "format/format.h"

#include <cbtrace/trace.h>
#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

#define VALUE_MAX 256

/* In the order of the bits of enum section and enum shown_hist. */
static const char *const section_names[] = { "summary", "tree",	 "quantize", "syscalls",
					     "late",	"stats", "bug" };
static const char *const length_names[] = { "full", "screen", "line" };
static const char *const hist_names[] = { "duration", "oncpu", "offcpu", "interval", "wakeup" };

struct cbt_render_options *cbt_render_options_new(void)
{
	return calloc(1, sizeof(struct cbt_render_options));
}

void cbt_render_options_free(struct cbt_render_options *options)
{
	free(options);
}

static unsigned bit_of(const char *word, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!strcasecmp(word, names[i]))
			return 1U << i;
	return 0;
}

static int fail_format(const char *word, struct cbt_error *error)
{
	char known[256] = "";

	for (size_t i = 0, used = 0; i < format_count && used < sizeof(known); i++)
		if (formats[i].name)
			used += snprintf(known + used, sizeof(known) - used, "%s%s",
					 used ? ", " : "", formats[i].name);
	return fail_usage(error,
			  "unknown format '%s'; use any of summary, tree, quantize, syscalls, "
			  "late, stats, bug, all, or one of %s",
			  word, known);
}

static int add_format(struct cbt_render_options *options, const char *word, struct cbt_error *error)
{
	unsigned section = bit_of(word, section_names, ARRAY_LENGTH(section_names));
	const struct format *format = format_named(word);

	if (!strcasecmp(word, "all"))
		section = SECTION_ALL;
	if (!section && !format)
		return fail_format(word, error);
	if (!strcasecmp(word, "text"))
		format = NULL;
	if (options->format ? options->format != format : format && options->sections)
		return fail_usage(error,
				  "the format %s cannot share standard output with another; "
				  "write the other to a file with -o",
				  (format ?: options->format)->name);
	options->format = format;
	options->sections |= section;
	return 0;
}

static int add_hist(struct cbt_render_options *options, const char *word, struct cbt_error *error)
{
	unsigned hist = bit_of(word, hist_names, ARRAY_LENGTH(hist_names));

	if (!hist)
		return fail_usage(error,
				  "unknown histogram '%s'; use any of duration, oncpu, offcpu, "
				  "interval, wakeup",
				  word);
	options->hists |= hist;
	return 0;
}

static int add_each(struct cbt_render_options *options, char *list,
		    int (*add)(struct cbt_render_options *, const char *, struct cbt_error *),
		    struct cbt_error *error)
{
	char *rest, *word = strtok_r(list, ", ", &rest);

	if (!word)
		return add(options, "", error);
	for (; word; word = strtok_r(NULL, ", ", &rest))
		if (add(options, word, error))
			return -1;
	return 0;
}

static bool parse_whole(const char *text, uint64_t limit, uint64_t *number)
{
	char *end;

	if (!text || !isdigit((unsigned char)text[0]))
		return false;
	errno = 0;
	*number = strtoull(text, &end, 10);
	return !errno && !*end && *number <= limit;
}

/* A bare number is in nanoseconds, like the rows' labels. */
static bool parse_bound(const char *text, uint64_t *ns)
{
	static const char *const zeros[] = { "0ns", "0us", "0µs", "0ms", "0s" };

	*ns = 0;
	return text &&
	       (bit_of(text, zeros, ARRAY_LENGTH(zeros)) || parse_whole(text, TIME_MAX, ns) ||
		(!cbt_parse_time(text, ns, NULL) && *ns <= TIME_MAX));
}

static int set_linear(struct cbt_render_options *options, char *text, struct cbt_error *error)
{
	uint64_t low, high, step;

	if (!parse_bound(strsep(&text, ":"), &low) || !parse_bound(strsep(&text, ":"), &high) ||
	    !parse_bound(text, &step))
		return fail_usage(error,
				  "--linear takes three times, LO:HI:STEP, such as 0:2ms:100us");
	if (low >= high || !step)
		return fail_usage(error,
				  "--linear LO:HI:STEP needs HI above LO and a STEP above 0");
	if ((high - low - 1) / step >= LINEAR_MAX_ROWS)
		return fail_usage(error, "--linear would give more than %d rows; use a larger STEP",
				  LINEAR_MAX_ROWS);
	options->linear.low = low;
	options->linear.high = high;
	options->linear.step = step;
	return 0;
}

static int set_owner(struct cbt_render_options *options, char *text, struct cbt_error *error)
{
	uint64_t owner, group;

	if (!parse_whole(strsep(&text, ":"), UINT32_MAX - 1, &owner) ||
	    !parse_whole(text, UINT32_MAX - 1, &group))
		return fail_usage(error, "the owner must be two numbers, UID:GID");
	options->has_owner = true;
	options->owner = (uid_t)owner;
	options->group = (gid_t)group;
	return 0;
}

static int set_length(struct cbt_render_options *options, const char *word, struct cbt_error *error)
{
	unsigned bit = bit_of(word, length_names, ARRAY_LENGTH(length_names));

	if (!bit)
		return fail_usage(error, "unknown length '%s'; use full, screen or line", word);
	options->length = __builtin_ctz(bit);
	return 0;
}

int cbt_render_options_set(struct cbt_render_options *options, const char *name, const char *value,
			   struct cbt_error *error)
{
	char copy[VALUE_MAX];

	if (snprintf(copy, sizeof(copy), "%s", value ?: "") >= VALUE_MAX)
		return fail_usage(error, "the value of %s is over %d bytes long", name,
				  VALUE_MAX - 1);
	if (!strcmp(name, "format"))
		return add_each(options, copy, add_format, error);
	if (!strcmp(name, "hist"))
		return add_each(options, copy, add_hist, error);
	if (!strcmp(name, "linear"))
		return set_linear(options, copy, error);
	if (!strcmp(name, "length"))
		return set_length(options, copy, error);
	if (!strcmp(name, "owner"))
		return set_owner(options, copy, error);
	if (!value && !strcmp(name, "colour"))
		options->colour = true;
	else if (!value && !strcmp(name, "one-line"))
		options->one_line = true;
	else
		return fail_usage(error,
				  "unknown render option '%s'; use format, hist, linear, length or "
				  "owner with a value, or colour or one-line without",
				  name);
	return 0;
}
