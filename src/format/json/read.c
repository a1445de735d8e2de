#include "format/json/read.h"

#include "format/json/scan.h"
#include "format/json/validate.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

/* A few bytes of JSON can ask for a large struct, so the file's size does not bound the memory. */
#define MAX_ITEM_BYTES (1UL << 30)
#define MAX_NAMED_ENTRIES 1024

struct reader {
	struct cbt_snapshot *snapshot;
	written_nodes nodes;
	int parent, depth;
	VEC(struct stack_frame) frames; /* reused from stack to stack */
	size_t item_bytes;
	bool has_version, has_processes;
	bool coarse; /* a histogram came without its bins */
	struct scanner json;
};

static void read_value(struct reader *reader, const struct field *field, void *at);

/* Ends the reading with a message that has been given already. */
static void stop(struct reader *reader)
{
	reader->json.failed = true;
	reader->json.next = EOF;
}

static void *allocated(struct reader *reader, void *item, size_t size)
{
	reader->item_bytes += size;
	if (item && reader->item_bytes <= MAX_ITEM_BYTES)
		return item;
	fail(reader->json.error, "it needs more memory than %s; record a shorter run",
	     item ? "the limit of 1 GiB" : "there is");
	stop(reader);
	return NULL;
}

/* Our own files have the fields in order, so the search starts at NEXT. */
static size_t find_field(const struct shape *shape, const char *name, size_t next)
{
	for (size_t tried = 0; tried < shape->count; tried++, next++) {
		if (next >= shape->count)
			next = 0;
		if (!strcmp(shape->fields[next].name, name))
			return next;
	}
	return shape->count;
}

static void read_shape(struct reader *reader, const struct shape *shape, void *owner)
{
	struct scanner *json = &reader->json;
	bool tuple = shape->layout == LAYOUT_TUPLE;
	uint64_t seen = 0;

	if (shape->layout == LAYOUT_BARE)
		return read_value(reader, shape->fields, owner);
	scan_open(json, tuple ? '[' : '{');
	for (size_t i = 0; scan_more(json, tuple ? ']' : '}'); i++) {
		if (!tuple)
			i = find_field(shape, scan_key(json), i);
		if (i >= shape->count) {
			scan_skip(json);
			continue;
		}
		json->field = shape->fields[i].name;
		if (seen & 1ULL << i)
			return scan_fail(json, "the field comes twice");
		seen |= 1ULL << i;
		if (!scan_null(json))
			read_value(reader, &shape->fields[i],
				   (char *)owner + shape->fields[i].offset);
	}
}

/* Where a missing field is not zero. */
static void read_item(struct reader *reader, const struct shape *shape, char *item)
{
	for (const struct field *field = shape->fields; field < shape->fields + shape->count;
	     field++) {
		void *at = item + field->offset;

		if (field->type == FIELD_NODE || field->type == FIELD_INDEX)
			*(int *)at = NO_NODE;
		else if (field->type == FIELD_SHARE)
			*(double *)at = -1;
		else if (field->type == FIELD_NAME)
			*(const char **)at = snapshot_text(reader->snapshot, "?");
	}
	read_shape(reader, shape, item);
}

static void read_list(struct reader *reader, const struct shape *shape, void *at)
{
	struct any_vec list;

	memcpy(&list, at, sizeof(list));
	scan_open(&reader->json, '[');
	while (scan_more(&reader->json, ']')) {
		char *item = vec_add(&list.items, &list.count, &list.capacity, shape->size);

		if (allocated(reader, item, shape->size))
			read_item(reader, shape, item);
	}
	memcpy(at, &list, sizeof(list));
}

static void read_hist(struct reader *reader, struct cbt_hist *hist)
{
	const char *field = reader->json.field;
	struct written_hist written = { 0 };

	read_shape(reader, &hist_shape, &written);
	if (written.hist.count && !written.hist.bins.count) {
		reader->coarse = true;
		reader->snapshot->out_of_memory |= !bins_from_log2(&written);
	}
	VEC_FREE(&written.log2);
	*hist = written.hist;
	reader->json.field = field;
	if (!hist_is_consistent(hist))
		scan_fail(&reader->json, "the histogram does not add up");
}

static const struct stack *read_stack(struct reader *reader)
{
	struct written_frame written = { 0 };

	reader->frames.count = 0;
	scan_open(&reader->json, '[');
	while (scan_more(&reader->json, ']')) {
		struct stack_frame *frame =
			allocated(reader, VEC_ADD(&reader->frames), sizeof(*frame));

		if (!frame)
			return NULL;
		written = (struct written_frame){ 0 };
		read_shape(reader, &cut_frame_shape, &written);
		*frame = written.frame;
		if (reader->frames.count > STACK_MAX_FRAMES)
			scan_fail(&reader->json, "a stack is deeper than %d frames",
				  STACK_MAX_FRAMES);
	}
	return snapshot_stack(reader->snapshot, reader->frames.items, reader->frames.count,
			      written.truncated);
}

static void read_nodes(struct reader *reader)
{
	int parent = reader->parent;

	reader->depth++;
	scan_open(&reader->json, '[');
	while (scan_more(&reader->json, ']')) {
		struct node node = { .parent = parent }; /* apart, since children move the list */
		size_t index = reader->nodes.count;

		if (reader->depth > TREE_MAX_DEPTH || index == TREE_MAX_NODES) {
			format_fail_tree(index == TREE_MAX_NODES, reader->json.error);
			stop(reader);
		} else if (allocated(reader, VEC_ADD(&reader->nodes), sizeof(node))) {
			reader->parent = (int)index;
			read_item(reader, &node_shape, (char *)&node);
			reader->nodes.items[index] = node;
		}
	}
	reader->parent = parent;
	reader->depth--;
}

static int index_of(const char *name, const char *const *names, int count)
{
	for (int i = 0; i < count; i++)
		if (names[i] && !strcmp(names[i], name))
			return i;
	return -1;
}

static unsigned read_enum(struct scanner *json, const char *const *names, int count)
{
	const char *name = scan_text(json);
	int index = index_of(name, names, count);

	if (index < 0)
		scan_fail(json, "'%.40s' is unknown to this version of cbtrace", name);
	return index < 0 ? 0 : (unsigned)index;
}

static void read_causes(struct scanner *json, uint64_t *figures)
{
	scan_open(json, '{');
	while (scan_more(json, '}')) {
		int cause = index_of(scan_key(json), cause_names, CAUSE_COUNT);
		uint64_t figure = scan_unsigned(json, TIME_MAX);

		if (cause >= 0)
			figures[cause] = figure;
	}
}

static void read_audit(struct scanner *json, unsigned *audit)
{
	scan_open(json, '[');
	while (scan_more(json, ']'))
		*audit |= 1U << read_enum(json, audit_names, FINDING_KINDS);
}

/* The key of the next entry of an object that holds COUNT so far; NULL at its end. */
static const char *next_entry(struct reader *reader, size_t count)
{
	if (!scan_more(&reader->json, '}'))
		return NULL;
	if (count >= MAX_NAMED_ENTRIES)
		scan_fail(&reader->json, "over %d entries", MAX_NAMED_ENTRIES);
	return snapshot_text(reader->snapshot, scan_key(&reader->json));
}

static void read_named_values(struct reader *reader, void *at)
{
	VEC(struct named_value) values = { 0 };
	const char *name;

	scan_open(&reader->json, '{');
	while ((name = next_entry(reader, values.count))) {
		struct named_value *value = allocated(reader, VEC_ADD(&values), sizeof(*value));

		if (!value)
			break;
		value->name = name;
		if (!scan_null(&reader->json))
			value->value = snapshot_text(reader->snapshot, scan_text(&reader->json));
	}
	memcpy(at, &values, sizeof(values));
}

static void read_losses(struct reader *reader)
{
	const char *reason;

	scan_open(&reader->json, '{');
	for (size_t count = 0; (reason = next_entry(reader, count)); count++)
		snapshot_add_loss(reader->snapshot, reason,
				  scan_unsigned(&reader->json, FIGURE_MAX / MAX_NAMED_ENTRIES));
}

static void read_version(struct reader *reader)
{
	uint64_t version = scan_unsigned(&reader->json, UINT64_MAX);

	reader->has_version = true;
	if (!version)
		scan_fail(&reader->json, "there is no format 0");
	if (version <= FORMAT_VERSION)
		return;
	fail(reader->json.error,
	     "it is in format %" PRIu64 ", newer than the %d that this cbtrace reads; "
	     "upgrade cbtrace",
	     version, FORMAT_VERSION);
	stop(reader);
}

static uint64_t read_key(struct scanner *json)
{
	if (scan_peek(json) == '-')
		return (uint64_t)scan_signed(json, INT64_MIN, 0);
	return scan_unsigned(json, UINT64_MAX);
}

static uint64_t read_client(struct scanner *json)
{
	const char *text = scan_text(json);
	char *end;
	uint64_t client = strtoull(text, &end, 16);

	if (strncmp(text, "0x", 2) != 0 || *end || end - text > 18)
		scan_fail(json, "expected a hexadecimal number");
	return client;
}

static double read_share(struct scanner *json)
{
	double share = scan_real(json);

	if (share < 0 || share > 1)
		scan_fail(json, "expected a number from 0 to 1");
	return share;
}

static void read_culprit(struct reader *reader, struct call *call)
{
	call->has_culprit = true;
	call->culprit.node = NO_NODE;
	read_shape(reader, &culprit_shape, call);
}

static void read_value(struct reader *reader, const struct field *field, void *at)
{
	struct scanner *json = &reader->json;
	struct row *row = at;

	switch (field->type) {
	case FIELD_FIGURE:
		*(uint64_t *)at = scan_unsigned(json, FIGURE_MAX);
		break;
	case FIELD_DURATION:
		*(uint64_t *)at = scan_unsigned(json, TIME_MAX);
		break;
	case FIELD_WIDE:
		*(uint64_t *)at = scan_unsigned(json, UINT64_MAX);
		break;
	case FIELD_TIME:
		*(int64_t *)at = scan_signed(json, -(int64_t)TIME_MAX, TIME_MAX);
		break;
	case FIELD_INT:
		*(int *)at = (int)scan_signed(json, INT_MIN, INT_MAX);
		break;
	case FIELD_NODE:
	case FIELD_INDEX:
		*(int *)at = (int)scan_unsigned(json, INT_MAX);
		break;
	case FIELD_LINE:
		*(uint32_t *)at = (uint32_t)scan_unsigned(json, UINT32_MAX);
		break;
	case FIELD_SIZE:
		*(size_t *)at = scan_unsigned(json, INT_MAX);
		break;
	case FIELD_BOOL:
		*(bool *)at = scan_bool(json);
		break;
	case FIELD_SHARE:
		*(double *)at = read_share(json);
		break;
	case FIELD_TEXT:
	case FIELD_NAME:
		*(const char **)at = snapshot_text(reader->snapshot, scan_text(json));
		break;
	case FIELD_ENUM:
		*(unsigned *)at = read_enum(json, field->names, field->name_count);
		break;
	case FIELD_INFERRED:
		if (scan_bool(json))
			*(unsigned *)at = PERIOD_INFERRED;
		break;
	case FIELD_STACK:
		*(const struct stack **)at = read_stack(reader);
		break;
	case FIELD_KEY:
		row->value = read_key(json);
		break;
	case FIELD_CLIENT:
		row->value = read_client(json);
		break;
	case FIELD_LABEL:
		row->label = snapshot_text(reader->snapshot, scan_text(json));
		break;
	case FIELD_STARTED_AT:
		if (!parse_started_at(at, scan_text(json)))
			scan_fail(json, "expected an RFC 3339 time");
		break;
	case FIELD_CULPRIT:
		return read_culprit(reader, at);
	case FIELD_HIST:
		return read_hist(reader, at);
	case FIELD_CAUSES:
		return read_causes(json, at);
	case FIELD_AUDIT:
		return read_audit(json, at);
	case FIELD_VALUES:
		return read_named_values(reader, at);
	case FIELD_OBJECT:
	case FIELD_OPTIONAL:
		return read_shape(reader, field->shape, at);
	case FIELD_LIST:
	case FIELD_GLITCHES:
		reader->has_processes |= field->shape == &process_shape;
		return read_list(reader, field->shape, at);
	case FIELD_VERSION:
		return read_version(reader);
	case FIELD_LOSSES:
		return read_losses(reader);
	case FIELD_ROOTS:
	case FIELD_CHILDREN:
		return read_nodes(reader);
	case FIELD_VERDICT:
	case FIELD_PROBLEM:
	case FIELD_RATE:
	case FIELD_FRAMES:
	case FIELD_LOST:
	case FIELD_NODE_COUNT:
		return scan_skip(json);
	}
}

static int read_document(struct reader *reader, struct cbt_error *error)
{
	read_shape(reader, &snapshot_shape, reader->snapshot);
	if (!reader->has_version && !(reader->json.failed && feof(reader->json.in)))
		return fail(error,
			    "it is JSON, but not a cbtrace report: it has no format_version; "
			    "give a file that cbtrace wrote as .cbt or .json");
	if (reader->json.failed)
		return -1;
	if (scan_peek(&reader->json) == '{')
		return fail(error,
			    "it holds several reports, as -i writes them; give one of its lines, "
			    "or a file from -o, which covers the whole run");
	if (reader->json.next != EOF)
		return fail(error, "other text follows the report; remove it");
	if (reader->coarse)
		snapshot_add_warning(reader->snapshot,
				     "the file has no full histograms: percentiles other "
				     "than the median and the 99th are within a factor of two");
	if (validate_nodes(reader->snapshot, &reader->nodes, error) ||
	    validate_glitches(reader->snapshot, error))
		return -1;
	if (!reader->has_processes)
		complete_older_file(reader->snapshot);
	return 0;
}

bool json_detect(const char *head)
{
	head += strspn(head, " \t\r\n");
	if (*head++ != '{')
		return false;
	head += strspn(head, " \t\r\n");
	return !*head || *head == '"' || *head == '}';
}

int json_read(struct cbt_snapshot *snapshot, FILE *in, struct cbt_error *error)
{
	struct reader *reader = calloc(1, sizeof(*reader));
	int result;

	if (!reader)
		return fail_memory(error);
	reader->snapshot = snapshot;
	reader->parent = NO_NODE;
	scan_start(&reader->json, in, error);
	result = read_document(reader, error);
	if (!result && snapshot->origin == ORIGIN_OBS_LOG)
		result = fail(error, "its origin is obs_log, which JSON cannot hold; read the log");
	VEC_EACH(node, &reader->nodes)
		node_free(node);
	VEC_FREE(&reader->nodes);
	VEC_FREE(&reader->frames);
	free(reader);
	return result;
}
