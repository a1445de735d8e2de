/* Folded stacks from any tool: "outer;inner WEIGHT". Each line becomes a sample. */
#include "format/folded/read.h"

#include <inttypes.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"
#define MAX_FRAMES 4096

struct reader {
	struct cbt_snapshot *snapshot;
	struct cbt_error *error;
	VEC(struct stack_frame) frames;
	size_t line_number;
	uint64_t total;
	bool rounded;
	bool nested, single_weight; /* seen on any line */
};

static char *trim(char *text)
{
	size_t length;

	text += strspn(text, BLANKS);
	length = strlen(text);
	while (length && strchr(BLANKS, text[length - 1]))
		text[--length] = '\0';
	return text;
}

/* A spreadsheet puts quotes round a cell with a semicolon in it, and doubles those inside. */
static char *unquote(char *text)
{
	size_t length = strlen(text);
	char *to = text;

	if (length < 2 || text[0] != '"' || text[length - 1] != '"')
		return text;
	for (size_t i = 1; i < length - 1; i++) {
		*to++ = text[i];
		i += text[i] == '"' && text[i + 1] == '"';
	}
	*to = '\0';
	return text;
}

/* The last word, if it is a decimal number and has something before it. */
static char *find_weight(char *line)
{
	char *word = line + strlen(line), *end;

	while (word > line && !strchr(BLANKS, word[-1]))
		word--;
	end = word + strspn(word, DIGITS);
	if (word == line || end == word)
		return NULL;
	if (*end == '.')
		end += 1 + strspn(end + 1, DIGITS);
	return *end ? NULL : word;
}

static bool is_ignored(char *line)
{
	return !*line || (line[0] == '#' && (strchr(BLANKS, line[1]) || !find_weight(line)));
}

bool folded_detect(const char *head)
{
	char *copy = strdup(head), *rest = copy, *line = NULL;
	bool found;

	while (rest && (!line || is_ignored(line)))
		line = unquote(trim(strsep(&rest, "\r\n")));
	found = line && !is_ignored(line) && find_weight(line);
	/* A first line that is longer than the head has its weight out of sight. */
	if (line && !rest && strlen(head) >= FORMAT_HEAD_SIZE - 1)
		found = strchr(line, ';');
	free(copy);
	return found;
}

static int parse_weight(struct reader *reader, const char *text, uint64_t *weight)
{
	char *end;

	*weight = strtoull(text, &end, 10);
	if (*end == '.' && *weight <= INT64_MAX) {
		*weight += end[1] >= '5';
		reader->rounded |= end[1 + strspn(end + 1, "0")] != '\0';
	}
	if (*weight > INT64_MAX - reader->total)
		return fail(reader->error,
			    "line %zu: the weights add up to more than %" PRId64
			    "; use a coarser unit",
			    reader->line_number, INT64_MAX);
	reader->total += *weight;
	return 0;
}

/* Cuts TEXT from its end, since our stacks are innermost first. */
static int parse_frames(struct reader *reader, char *text)
{
	char *separator;

	reader->frames.count = 0;
	do {
		struct stack_frame *frame;
		char *name;

		separator = strrchr(text, ';');
		name = trim(separator ? separator + 1 : text);
		if (reader->frames.count == MAX_FRAMES)
			return fail(reader->error,
				    "line %zu: the stack is over %d frames deep; shorten it",
				    reader->line_number, MAX_FRAMES);
		frame = VEC_ADD(&reader->frames);
		if (!frame)
			return fail_memory(reader->error);
		frame->function = *name ? name : "[unknown]";
		if (separator)
			*separator = '\0';
	} while (separator);
	reader->nested |= reader->frames.count > 1;
	return 0;
}

static int read_line(struct reader *reader, char *line)
{
	char *weight_text = find_weight(line);
	struct sample *sample;
	uint64_t weight;

	if (!weight_text)
		return fail(reader->error,
			    "line %zu: \"%.60s\" does not end in a weight; folded stacks look like "
			    "\"main;work 12\"",
			    reader->line_number, line);
	if (parse_weight(reader, weight_text, &weight))
		return -1;
	*weight_text = '\0';
	line = unquote(trim(line));
	reader->single_weight |= !find_weight(line);
	if (parse_frames(reader, line))
		return -1;
	if (!weight)
		return 0;
	sample = VEC_ADD(&reader->snapshot->samples);
	if (!sample)
		return fail_memory(reader->error);
	*sample = (struct sample){ NO_NODE, weight,
				   snapshot_stack(reader->snapshot, reader->frames.items,
						  reader->frames.count, false) };
	return 0;
}

/* TEXT ends at a line feed, but may hold several lines that end in a carriage return alone. */
static int read_lines(struct reader *reader, char *text)
{
	while (text && *text) {
		char *line = unquote(trim(strsep(&text, "\r")));

		reader->line_number++;
		if (!is_ignored(line) && read_line(reader, line))
			return -1;
		if (text && *text == '\n')
			break;
	}
	return 0;
}

static int finish(struct reader *reader)
{
	if (reader->nested && !reader->single_weight && reader->snapshot->samples.count > 1)
		return fail(reader->error, "every line has two weights, as in a differential flame "
					   "graph; give the two profiles one at a time");
	if (reader->rounded)
		snapshot_add_warning(reader->snapshot,
				     "fractional weights were rounded to whole samples");
	snapshot_normalise(reader->snapshot);
	return 0;
}

int folded_read(struct cbt_snapshot *snapshot, FILE *in, struct cbt_error *error)
{
	struct reader reader = { .snapshot = snapshot, .error = error };
	size_t capacity = 0;
	char *text = NULL;
	ssize_t length;
	int result = 0;

	snapshot->origin = ORIGIN_FOLDED;
	while (!result && (length = getline(&text, &capacity, in)) > 0) {
		if (strlen(text) < (size_t)length)
			result = fail(error, "line %zu holds a NUL byte; save the file as UTF-8",
				      reader.line_number + 1);
		else
			result = read_lines(&reader, text);
	}
	if (!result && !feof(in))
		result = fail(error, "cannot read line %zu: %m", reader.line_number + 1);
	if (!result)
		result = finish(&reader);
	free(text);
	VEC_FREE(&reader.frames);
	return result;
}
