/* OBS's profiler CSV, as OBS writes it or as a spreadsheet saves it again. */
#include "format/csv/read.h"

#include "format/csv/cells.h"

#include <ctype.h>
#include <string.h>

#define MAX_ROWS 10000000

enum column {
	COLUMN_ID,
	COLUMN_PARENT,
	COLUMN_NAME,
	COLUMN_PERIOD,
	COLUMN_TIME,
	COLUMN_COUNT,
	COLUMNS
};

/* Only letters are compared, and a '*' stands for µs in whatever encoding. */
static const char *const column_patterns[COLUMNS] = { "id",	    "parentid",
						      "name",	    "timebetweencalls*",
						      "timedelta*", "count" };
static const char *const column_names[COLUMNS] = {
	"id", "parent_id", "name", "time_between_calls", "time_delta_µs", "count"
};

struct header {
	char separator;
	size_t width, position[COLUMNS];
};

/* A node of the file, by its id. Rows may have been sorted, so a parent can come after its child.
 */
struct scope {
	const char *name; /* as in the file; NULL while it is known only as a parent */
	struct scope *parent;
	bool placed;
	int node, depth;
	uint64_t period_ns;
	struct cbt_hist duration, interval;
};

struct reader {
	struct cbt_snapshot *snapshot;
	struct cbt_error *error;
	struct header header;
	struct table scopes, names;
	struct cells cells;
	unsigned long line_number;
	bool saw_carriage_return, line_unended;
	char line[CSV_MAX_LINE], name[CSV_MAX_LINE], no_cell[1];
};

static bool names_column(const char *cell, const char *pattern)
{
	for (; *cell && *pattern != '*'; cell++)
		if (isalpha((unsigned char)*cell) && tolower((unsigned char)*cell) != *pattern++)
			return false;
	return !*pattern || *pattern == '*';
}

/* Returns the columns that were found, as bits. */
static unsigned find_columns(const struct cells *cells, struct header *header)
{
	unsigned found = 0;

	header->width = cells->count;
	for (size_t i = cells->count; i--;) {
		for (int column = 0; column < COLUMNS; column++) {
			if (names_column(cells->items[i], column_patterns[column])) {
				header->position[column] = i;
				found |= 1U << column;
			}
		}
	}
	return found;
}

/* The columns that LINE names; 0 unless they are enough to tell that it is OBS's header. */
static unsigned parse_header(const char *line, size_t length, struct header *header)
{
	struct cells cells;
	char copy[2048];

	for (const char *separator = ",;\t|"; *separator && length < sizeof(copy); separator++) {
		unsigned found;

		memcpy(copy, line, length);
		copy[length] = '\0';
		found = csv_split(copy, *separator, &cells) ? find_columns(&cells, header) : 0;
		header->separator = *separator;
		if (__builtin_popcount(found) >= 4 &&
		    found & (1U << COLUMN_PERIOD | 1U << COLUMN_TIME))
			return found;
	}
	return 0;
}

bool csv_detect(const char *head)
{
	struct header header;

	for (size_t length; *head; head += length + strspn(head + length, "\r\n")) {
		length = strcspn(head, "\r\n");
		if (parse_header(head, length, &header))
			return true;
	}
	return false;
}

/* 1 for a line, 0 at the end, -1 on failure. */
static int read_line(struct reader *reader, FILE *in)
{
	size_t length = 0;
	int next;

	if (++reader->line_number > MAX_ROWS)
		return fail(reader->error, "it has more rows than the limit of %d; split it",
			    MAX_ROWS);
	while ((next = getc_unlocked(in)) != EOF && next != '\n' && next != '\r') {
		if (!next || length + 1 == CSV_MAX_LINE)
			return fail(reader->error,
				    "line %lu is not text, or is over %d bytes long; remove it",
				    reader->line_number, CSV_MAX_LINE - 1);
		reader->line[length++] = (char)next;
	}
	reader->line[length] = '\0';
	reader->saw_carriage_return |= next == '\r';
	reader->line_unended = next == EOF;
	if (next == '\r' && (next = getc_unlocked(in)) != '\n')
		ungetc(next, in);
	return length || next != EOF;
}

/* OBS leaves commas in names unquoted: the cells that a row has too many are all the name's. */
static char *cell_of(struct reader *reader, enum column column)
{
	const struct header *header = &reader->header;
	size_t at = header->position[column], count = reader->cells.count;
	size_t surplus = count > header->width ? count - header->width : 0;
	char *end = reader->name;

	if (column != COLUMN_NAME)
		at += at > header->position[COLUMN_NAME] ? surplus : 0;
	if (column != COLUMN_NAME || !surplus)
		return at < count ? reader->cells.items[at] : reader->no_cell;
	for (size_t i = 0; i <= surplus; i++)
		end = stpcpy(stpcpy(end, i ? "," : ""), reader->cells.items[at + i]);
	return reader->name;
}

static int read_number(struct reader *reader, enum column column, uint64_t limit, uint64_t *number)
{
	const char *text = csv_trim(cell_of(reader, column));

	if (!*text)
		return fail(reader->error,
			    "line %lu has no %s; if the file was cut short, remove that line",
			    reader->line_number, column_names[column]);
	if (!csv_parse_number(text, reader->header.separator == ';' ? ',' : '.', number))
		return fail(reader->error,
			    "line %lu: %s is '%.40s', not a whole number; save it as plain digits",
			    reader->line_number, column_names[column], text);
	if (*number > limit)
		return fail(reader->error, "line %lu: %s is too large at %.40s; correct it",
			    reader->line_number, column_names[column], text);
	return 0;
}

/* A null pointer is "(nil)" on Linux, "0x0" on macOS and all zeros on Windows. */
static int find_scope(struct reader *reader, enum column column, struct scope **scope)
{
	char *id = csv_trim(cell_of(reader, column));

	for (char *letter = id; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	id += strspn(id, "0x");
	*scope = NULL;
	if (!*id || !strcmp(id, "(nil)"))
		return 0;
	if (id[strspn(id, "0123456789abcdef")])
		return fail(reader->error,
			    "line %lu: %s is not a hexadecimal number; in a spreadsheet, import "
			    "the ids as text",
			    reader->line_number, column_names[column]);
	*scope = table_get(&reader->scopes, id, strlen(id), sizeof(**scope));
	if (!*scope)
		return fail_memory(reader->error);
	return reader->scopes.count > TREE_MAX_NODES ? format_fail_tree(true, reader->error) : 0;
}

static struct scope *scope_of_row(struct reader *reader)
{
	char *cell = cell_of(reader, COLUMN_NAME);
	bool quoted = reader->cells.quoted[reader->header.position[COLUMN_NAME]];
	const char *name = quoted ? cell : csv_trim(cell);
	void *interned = table_get(&reader->names, name, strlen(name), 0);
	struct scope *scope, *parent;

	if (!interned) {
		fail_memory(reader->error);
		return NULL;
	}
	if (find_scope(reader, COLUMN_PARENT, &parent) || find_scope(reader, COLUMN_ID, &scope))
		return NULL;
	name = table_key(interned);
	if (!scope || (scope->name && (scope->name != name || scope->parent != parent))) {
		fail(reader->error,
		     "line %lu: the id is missing, or belongs to another name or parent; "
		     "in a spreadsheet, import the ids as text",
		     reader->line_number);
		return NULL;
	}
	scope->name = name;
	scope->parent = parent;
	return scope;
}

/* Not a blank row, a comment, DOS's end mark, a spreadsheet's totals, or the header again. */
static bool holds_data(struct reader *reader)
{
	const char *first = reader->cells.items[0];

	return reader->cells.count && *first != '#' && *first != '\x1a' &&
	       !names_column(first, "total") &&
	       !names_column(cell_of(reader, COLUMN_COUNT), "count");
}

/*
 * A cut inside the last number leaves a valid row. OBS ends every line, with a line feed alone;
 * spreadsheets that leave the last line open write CRLF.
 */
static void warn_if_cut(struct reader *reader)
{
	if (reader->line_unended && !reader->saw_carriage_return)
		snapshot_add_warning(reader->snapshot,
				     "the CSV's last row has no line end, so the file may be cut "
				     "short: copy it again, or end that line if it is whole");
}

static int read_row(struct reader *reader)
{
	uint64_t period = 0, time = 0, count = 0;
	struct cbt_hist *hist;
	struct scope *scope;

	if (!csv_split(reader->line, reader->header.separator, &reader->cells))
		return fail(reader->error, "line %lu has over %d cells; remove it",
			    reader->line_number, CSV_MAX_CELLS);
	if (!holds_data(reader))
		return 0;
	if (read_number(reader, COLUMN_PERIOD, TIME_MAX / 1000, &period) ||
	    read_number(reader, COLUMN_TIME, TIME_MAX / 1000, &time) ||
	    read_number(reader, COLUMN_COUNT, FIGURE_MAX, &count))
		return -1;
	scope = scope_of_row(reader);
	if (!scope)
		return -1;
	warn_if_cut(reader);
	hist = period ? &scope->interval : &scope->duration;
	time *= 1000;
	if (count > FIGURE_MAX - hist->count || (time && count > (FIGURE_MAX - hist->sum) / time))
		return fail(reader->error,
			    "line %lu: the times add up to over a century; correct it",
			    reader->line_number);
	if (period)
		scope->period_ns = period * 1000;
	hist_add_totals(hist, count, time, time, time * count);
	return hist_append_bin(hist, time, count) ? 0 : fail_memory(reader->error);
}

/* Adds SCOPE's node, after those of its ancestors. BELOW counts the descendants that wait. */
static int place(struct reader *reader, struct scope *scope, int below)
{
	struct scope *parent = scope->parent;
	struct node *node = NULL;
	char *name;

	if (scope->placed)
		return 0;
	if (!scope->name)
		return fail(reader->error,
			    "no row has the id 0x%.40s, which others name as their parent; "
			    "restore its rows",
			    (const char *)table_key(scope));
	if (below >= TREE_MAX_DEPTH)
		return fail(reader->error,
			    "its parent ids run in a circle, or deeper than the limit of "
			    "%d levels; correct them",
			    TREE_MAX_DEPTH);
	if (parent && place(reader, parent, below + 1))
		return -1;
	scope->depth = parent ? parent->depth + 1 : 1;
	if (scope->depth > TREE_MAX_DEPTH)
		return format_fail_tree(false, reader->error);
	name = csv_read_name(scope->name);
	if (name)
		node = snapshot_add_node(reader->snapshot, parent ? parent->node : NO_NODE,
					 NODE_SCOPE, name, NULL);
	free(name);
	if (!node)
		return fail_memory(reader->error);
	node->period_ns = scope->period_ns;
	node->period_source = scope->period_ns ? PERIOD_DECLARED : PERIOD_NONE;
	node->duration = scope->duration;
	node->interval = scope->interval;
	hist_sort_bins(&node->duration);
	hist_sort_bins(&node->interval);
	scope->node = node->id;
	scope->placed = true;
	return 0;
}

static int read_file(struct reader *reader, FILE *in)
{
	unsigned found = 0;
	int more;

	while (!found && (more = read_line(reader, in)) > 0)
		found = parse_header(reader->line, strlen(reader->line), &reader->header);
	if (more < 0)
		return -1;
	for (int column = 0; column < COLUMNS; column++)
		if (!(found & 1U << column))
			return fail(reader->error,
				    "it has no column %s; give the file as OBS wrote it",
				    column_names[column]);
	while ((more = read_line(reader, in)) > 0)
		if (read_row(reader))
			return -1;
	if (more < 0)
		return -1;
	if (!reader->scopes.count)
		return fail(reader->error,
			    "it has a header but no rows; nothing was profiled in that run");
	TABLE_EACH(struct scope, scope, &reader->scopes)
		if (place(reader, scope, 0))
			return -1;
	return 0;
}

int csv_read(struct cbt_snapshot *snapshot, FILE *in, struct cbt_error *error)
{
	struct reader *reader = calloc(1, sizeof(*reader));
	int result;

	if (!reader)
		return fail_memory(error);
	reader->snapshot = snapshot;
	reader->error = error;
	snapshot->origin = ORIGIN_OBS_CSV;
	result = read_file(reader, in);
	TABLE_EACH(struct scope, scope, &reader->scopes) {
		if (!scope->placed) {
			hist_free(&scope->duration);
			hist_free(&scope->interval);
		}
	}
	table_free(&reader->scopes);
	table_free(&reader->names);
	free(reader);
	return result;
}
