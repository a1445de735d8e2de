#include "format/obs_log/read.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define MAX_LINE 4096
#define MAX_FRAME_COUNTS 32
#define DIGITS "0123456789"
#define RESULTS "== Profiler Results ="
#define INTERVALS "== Profiler Time Between Calls ="
#define RULE "========"
#define NO_BREAK_SPACE "\u00a0"

enum place {
	BEFORE_RESULTS,
	IN_RESULTS,
	AFTER_RESULTS,
	IN_INTERVALS,
	AFTER_INTERVALS,
};

struct reader {
	struct cbt_snapshot *snapshot;
	struct cbt_error *error;
	size_t line_number;
	enum place place;
	int depth;		     /* of the latest callback, or -1 */
	int path[TREE_MAX_DEPTH];    /* the nodes that lead to it */
	bool closed[TREE_MAX_DEPTH]; /* that one was drawn as its parent's last child */
	int next_root;		     /* intervals come in the order of the roots */
};

static bool take(const char **at, const char *text)
{
	size_t length = strlen(text);

	if (strncmp(*at, text, length) != 0)
		return false;
	*at += length;
	return true;
}

static bool take_digits(const char **at)
{
	size_t length = strspn(*at, DIGITS);

	*at += length;
	return length;
}

/* "20:15:07.412: ", or "08:15:07 PM.412: " in some locales. Returns LINE if it has none. */
static const char *after_stamp(const char *line)
{
	const char *at = line;

	if (!take_digits(&at) || !take(&at, ":") || !take_digits(&at) || !take(&at, ":") ||
	    !take_digits(&at))
		return line;
	if (!take(&at, " AM"))
		take(&at, " PM");
	if (take(&at, "."))
		take_digits(&at);
	return take(&at, ": ") ? at : line;
}

/* The tables come at the end, which may be out of sight. */
bool obs_log_detect(const char *head)
{
	head += strspn(head, " \t\r\n");
	if (after_stamp(head) != head || take(&head, RESULTS))
		return true;
	for (; *head; head += strspn(head, "\r\n")) {
		const char *text = after_stamp(head);

		if (text != head && take(&text, RESULTS))
			return true;
		head += strcspn(head, "\r\n");
	}
	return false;
}

/* As %g writes it, with the decimal comma of some locales too. */
static bool take_number(const char **at, double *number)
{
	char text[32], *end;
	size_t length = strspn(*at, DIGITS ".,e+-");

	if (!isdigit((unsigned char)**at) || length >= sizeof(text))
		return false;
	memcpy(text, *at, length);
	text[length] = '\0';
	end = strchr(text, ',');
	if (end)
		*end = '.';
	*number = strtod(text, &end);
	*at += length;
	return !*end && isfinite(*number);
}

static bool take_time(const char **at, const char *before, uint64_t *ns)
{
	double ms;

	if (!take(at, before) || !take_number(at, &ms))
		return false;
	*ns = ms < (double)TIME_MAX / 1e6 ? (uint64_t)llround(ms * 1000) * 1000 : TIME_MAX;
	return take(at, NO_BREAK_SPACE "ms") || take(at, " ms");
}

static bool take_percent(const char **at, const char *before, double *percent)
{
	return take(at, before) && take_number(at, percent) && take(at, "%");
}

static bool take_range(const char **at, struct logged_range *range)
{
	return take_time(at, "min=", &range->min) && take_time(at, ", median=", &range->median) &&
	       take_time(at, ", max=", &range->max);
}

static bool parse_durations(const char *at, struct logged_figures *logged, uint64_t *period_ns)
{
	struct logged_range *range = &logged->duration;

	if (isdigit((unsigned char)*at)) {
		if (!take_time(&at, "", &range->min))
			return false;
		range->median = range->max = logged->p99 = range->min;
	} else if (!take_range(&at, range) || !take_time(&at, ", 99th percentile=", &logged->p99)) {
		return false;
	}
	if (strstr(at, "% below ") &&
	    (!take_percent(&at, ", ", &logged->below) || !take_time(&at, " below ", period_ns)))
		return false;
	if (take(&at, ", ") &&
	    (!take_number(&at, &logged->per_parent) || !take(&at, " calls per parent call")))
		return false;
	/* OBS logs a huge minimum for no calls, and 0 for a median that equals the percentile. */
	logged->ran = range->min <= range->max;
	if (range->median < range->min)
		range->median = logged->p99;
	return !*at;
}

static bool parse_intervals(const char *at, struct logged_figures *logged, uint64_t *period_ns)
{
	if (!take_range(&at, &logged->interval) || !take_percent(&at, ", ", &logged->within) ||
	    !take_time(&at, " within ±2% of ", period_ns) ||
	    !take_percent(&at, " (", &logged->lower) ||
	    !take_percent(&at, " lower, ", &logged->higher))
		return false;
	logged->has_intervals =
		logged->interval.max && logged->interval.min <= logged->interval.max;
	return !strcmp(at, " higher)");
}

/* Returns the depth that the branches before a name show; each level takes two columns. */
static int take_branches(const char **at, bool *is_last)
{
	const char *next = *at;
	int columns = 0;

	while (take(&next, " ") || take(&next, NO_BREAK_SPACE) || take(&next, "┃"))
		columns++;
	*is_last = take(&next, "┗");
	if (!*is_last && !take(&next, "┣"))
		return 0;
	*at = next;
	return columns / 2 + 1;
}

static int fail_line(const struct reader *reader, const char *what)
{
	return fail(reader->error, "line %zu %s; use the log as OBS saved it, in UTF-8",
		    reader->line_number, what);
}

static int add_durations(struct reader *reader, const char *name, const char *figures)
{
	struct logged_figures logged = { 0 };
	uint64_t period_ns = 0;
	bool is_last;
	int depth = take_branches(&name, &is_last);
	struct node *node;

	if (!parse_durations(figures, &logged, &period_ns))
		return fail_line(reader, "does not hold the profiler's figures");
	if (depth >= TREE_MAX_DEPTH || reader->snapshot->nodes.count >= TREE_MAX_NODES)
		return format_fail_tree(depth < TREE_MAX_DEPTH, reader->error);
	/* OBS misdraws its branches past a depth of 31. */
	if (depth > reader->depth + 1 ||
	    (depth <= reader->depth && depth < 31 && reader->closed[depth]))
		return fail_line(reader, "has no place in the tree, as if blanks were lost");
	node = snapshot_add_node(reader->snapshot, depth ? reader->path[depth - 1] : NO_NODE,
				 NODE_SCOPE, name, NULL);
	if (!node)
		return fail_memory(reader->error);
	node->logged = logged;
	node->period_ns = period_ns;
	reader->depth = depth;
	reader->path[depth] = node->id;
	reader->closed[depth] = is_last;
	return 0;
}

static int add_intervals(struct reader *reader, const char *name, const char *figures)
{
	struct cbt_snapshot *snapshot = reader->snapshot;

	name = snapshot_text(snapshot, name);
	while (reader->next_root != NO_NODE) {
		struct node *root = &snapshot->nodes.items[reader->next_root];

		reader->next_root = root->next_sibling;
		if (root->name != name)
			continue;
		if (!parse_intervals(figures, &root->logged, &root->period_ns))
			return fail_line(reader, "does not hold the profiler's figures");
		return 0;
	}
	return fail_line(reader, "names a thread that the Profiler Results lack");
}

static void keep_frame_count(struct cbt_snapshot *snapshot, const char *text)
{
	struct named_value *fact;

	if (!strcasestr(text, "number of ") || !strstr(text, " frames due to ") ||
	    snapshot->machine.count == MAX_FRAME_COUNTS)
		return;
	fact = VEC_ADD(&snapshot->machine);
	if (fact)
		*fact = (struct named_value){ snapshot_text(snapshot, "lost_frames"),
					      snapshot_text(snapshot, text) };
	else
		snapshot->out_of_memory = true;
}

/* Other threads may log in the middle of a table. */
static int read_row(struct reader *reader, char *text)
{
	char *colon = strrchr(text, ':');
	const char *figures = colon && colon[1] == ' ' ? colon + 2 : "", *after = figures;
	const char *name = text;
	uint64_t ns;
	bool is_last;

	if (!take_branches(&name, &is_last) && !take(&after, "min=") &&
	    !(take_time(&after, "", &ns) && (!*after || strstr(after, " per parent "))))
		return 0;
	if (!*figures)
		return fail_line(reader, "is cut short");
	*colon = '\0';
	return (reader->place == IN_RESULTS ? add_durations : add_intervals)(reader, text, figures);
}

static int read_text(struct reader *reader, char *text)
{
	bool in_table = reader->place == IN_RESULTS || reader->place == IN_INTERVALS;
	const char *at = text;

	if (take(&at, RESULTS)) {
		if (reader->place != BEFORE_RESULTS)
			return fail(reader->error,
				    "line %zu starts a second run's results; give one log",
				    reader->line_number);
		reader->place = IN_RESULTS;
	} else if (reader->place != BEFORE_RESULTS && take(&at, INTERVALS)) {
		reader->place = IN_INTERVALS;
		reader->next_root = reader->snapshot->first_root;
	} else if (in_table && take(&at, RULE)) {
		reader->place = reader->place == IN_RESULTS ? AFTER_RESULTS : AFTER_INTERVALS;
	} else if (in_table) {
		return read_row(reader, text);
	} else {
		keep_frame_count(reader->snapshot, text);
	}
	return 0;
}

/* Without its end or trailing blanks, and cut to MAX_LINE. False at the end of the file. */
static bool read_line(FILE *in, char *line)
{
	size_t length = 0;
	int next;

	while ((next = getc_unlocked(in)) != EOF && next != '\n' && next != '\r')
		if (length < MAX_LINE - 1)
			line[length++] = (char)next;
	if (next == EOF && !length)
		return false;
	if (next == '\r' && (next = getc_unlocked(in)) != '\n')
		ungetc(next, in);
	while (length && isblank((unsigned char)line[length - 1]))
		length--;
	line[length] = '\0';
	return true;
}

int obs_log_read(struct cbt_snapshot *snapshot, FILE *in, struct cbt_error *error)
{
	struct reader reader = { snapshot, error, .depth = -1 };
	char line[MAX_LINE];

	snapshot->origin = ORIGIN_OBS_LOG;
	while (read_line(in, line)) {
		reader.line_number++;
		if (read_text(&reader, line + (after_stamp(line) - line)))
			return -1;
	}
	if (!snapshot->nodes.count)
		return fail(error, "it is a log without Profiler Results, which OBS writes as it "
				   "exits; close OBS, and take the log of that run");
	if (reader.place == IN_RESULTS || reader.place == IN_INTERVALS)
		snapshot_add_warning(snapshot, "the log ends within the profiler's tables, so some "
					       "rows may be missing");
	return 0;
}
