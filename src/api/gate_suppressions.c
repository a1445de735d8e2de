/* Files of KIND:GLOB lines, ours or RealtimeSanitizer's. */
#include "api/gate.h"
#include "format/io/input.h"

#include <fcntl.h>
#include <string.h>
#include <strings.h>

#define MAX_LINE 4096
#define MAX_SUPPRESSIONS 10000

/* Only after a blank: C++ names hold '#' too, as in {lambda()#1}. */
static void cut_comment(char *line)
{
	for (char *at = strchr(line, '#'); at; at = strchr(at + 1, '#')) {
		if (at == line || at[-1] == ' ' || at[-1] == '\t') {
			*at = '\0';
			return;
		}
	}
}

/* The kind of a line of RealtimeSanitizer's, or -1. */
static int rtsan_kind(const char *line)
{
	for (int kind = SUPPRESS_RTSAN_STACK; kind < SUPPRESSION_KINDS; kind++) {
		size_t length = strlen(rule_kind_names[kind]);

		if (!strncasecmp(line, rule_kind_names[kind], length) &&
		    line[length + strspn(line + length, " \t")] == ':')
			return kind;
	}
	return -1;
}

static int add_line(struct cbt_gate *gate, char *line, const char *place, struct cbt_error *error)
{
	struct suppression *added;
	char *glob;
	int kind;

	/* Files that were joined keep their byte-order marks. */
	line = gate_trim(line + (strncmp(line, "\ufeff", 3) ? 0 : 3));
	kind = rtsan_kind(line);
	/* There a # and a leading blank are part of the pattern. */
	if (kind < 0)
		cut_comment(line);
	if (!*line)
		return 0;
	glob = strchr(line, ':');
	if (glob) {
		*glob = '\0';
		glob = kind < 0 ? gate_trim(glob + 1) : glob + 1;
	}
	if (!glob || !*glob)
		return fail_usage(error, "%s: '%.100s' is not KIND:GLOB, as in alloc:Engine::load*",
				  place, line);
	if (kind < 0)
		kind = gate_kind_named(gate_trim(line));
	if (kind < 0 || kind == RULE_GLITCH)
		return fail_usage(error,
				  "%s: '%.100s' is no kind: use realtime, syscall, alloc, lock, "
				  "library, forbidden, fault, blocked, "
				  "late, call-stack-contains or function-name-matches",
				  place, line);
	if (gate->suppressions.count == MAX_SUPPRESSIONS)
		return fail_usage(error, "%s: there are more than %d suppressions: use globs",
				  place, MAX_SUPPRESSIONS);
	added = VEC_ADD(&gate->suppressions);
	if (!added)
		return fail_memory(error);
	*added = (struct suppression){ kind, strdup(glob), strdup(place) };
	if (added->glob && added->place)
		return 0;
	free(added->glob);
	free(added->place);
	gate->suppressions.count--;
	return fail_memory(error);
}

int gate_read_suppressions(struct cbt_gate *gate, FILE *in, const char *name,
			   struct cbt_error *error)
{
	size_t length = 0, number = 1;
	char line[MAX_LINE + 1];

	for (int byte = 0, previous = 0; byte != EOF; previous = byte) {
		byte = getc(in);
		if (byte == '\n' && previous == '\r')
			continue;
		if (byte == '\n' || byte == '\r' || byte == EOF) {
			line[length] = '\0';
			if (length &&
			    add_line(gate, line, long_text("%s:%zu", name, number).text, error))
				return -1;
			length = 0;
			number++;
		} else if (byte && length < MAX_LINE) {
			line[length++] = (char)byte;
		} else {
			return fail_usage(
				error,
				"%s:%zu: this is not text in lines of up to %d bytes: give "
				"a file of KIND:GLOB lines",
				name, number, MAX_LINE);
		}
	}
	return 0;
}

int cbt_gate_add_suppressions(struct cbt_gate *gate, const char *path, struct cbt_error *error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), result = 0;
	struct input *input;

	if (fd < 0)
		return fail(error, "cannot read the suppressions in %s: %m", path);
	input = input_open(fd);
	if (!input)
		return fail_memory(error);
	if (!input->fault.status)
		result = gate_read_suppressions(gate, input->file, path, error);
	if (input->fault.status)
		result = fail(error, "%s: %s", path, input->fault.message);
	input_close(input);
	return result;
}
