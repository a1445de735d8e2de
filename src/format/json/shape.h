/* The JSON document as data: one description that both the writer and the reader follow. */
#ifndef FORMAT_JSON_SHAPE_H
#define FORMAT_JSON_SHAPE_H

#include "model/snapshot.h"

#define FORMAT_VERSION 1

/* After each, the type of the member. */
enum field_type {
	FIELD_FIGURE,	/* uint64_t, up to FIGURE_MAX */
	FIELD_DURATION, /* uint64_t, up to TIME_MAX */
	FIELD_WIDE,	/* uint64_t, any */
	FIELD_TIME,	/* int64_t, within TIME_MAX */
	FIELD_INT,	/* int */
	FIELD_LINE,	/* uint32_t */
	FIELD_SIZE,	/* size_t */
	FIELD_BOOL,	/* bool */
	FIELD_SHARE,	/* double; negative is null */
	FIELD_TEXT,	/* const char * */
	FIELD_NAME,	/* const char *, never NULL */
	FIELD_ENUM,	/* an enum, spelt as in `names` */
	FIELD_INFERRED, /* enum period_source, as whether it is PERIOD_INFERRED */
	FIELD_NODE,	/* int: an id, or NO_NODE */
	FIELD_INDEX,	/* int: a place in a list, or -1 */
	FIELD_HIST,	/* struct cbt_hist */
	FIELD_STACK,	/* const struct stack * */
	FIELD_CAUSES,	/* uint64_t[CAUSE_COUNT] */
	FIELD_AUDIT,	/* unsigned */
	FIELD_VALUES,	/* VEC(struct named_value) */
	FIELD_OBJECT,	/* what `shape` describes */
	FIELD_OPTIONAL, /* the same, or null if its first member, a string, is NULL */
	FIELD_LIST,	/* a VEC of those */
	/* The rest are about the whole struct. */
	FIELD_VERSION,
	FIELD_STARTED_AT,
	FIELD_VERDICT,	/* written, but never read: it is worked out afresh */
	FIELD_PROBLEM,	/* likewise */
	FIELD_RATE,	/* likewise, by `rate` */
	FIELD_FRAMES,	/* likewise, by `frames` */
	FIELD_GLITCHES, /* a list, and after it the first frame that each stage dropped */
	FIELD_LOST,
	FIELD_LOSSES,
	FIELD_ROOTS,
	FIELD_CHILDREN,
	FIELD_NODE_COUNT,
	FIELD_KEY,
	FIELD_CLIENT,
	FIELD_LABEL,
	FIELD_CULPRIT,
};

struct field {
	const char *name;
	size_t offset;
	enum field_type type;
	int name_count;
	const char *const *names;
	const struct shape *shape;
	double (*rate)(const struct pipeline *pipeline);
	uint64_t (*frames)(const struct pipeline *pipeline);
};

enum layout {
	LAYOUT_OBJECT,
	LAYOUT_FLAT,  /* an object on one line */
	LAYOUT_TUPLE, /* an array of the fields' values */
	LAYOUT_BARE,  /* the value of its only field */
};

struct shape {
	const struct field *fields;
	size_t count; /* at most 64 */
	size_t size;  /* of the struct */
	enum layout layout;
};

/* Any VEC, to be copied in and out with memcpy. */
struct any_vec {
	char *items;
	size_t count, capacity;
};

/* A frame as the document has it: the outermost one tells whether the stack was cut short. */
struct written_frame {
	struct stack_frame frame;
	bool truncated;
};

/* A histogram as the document has it. */
struct written_hist {
	struct cbt_hist hist;
	uint64_t p50, p99;
	VEC(struct hist_bin) log2;
};

extern const struct shape snapshot_shape, node_shape, culprit_shape, frame_shape, cut_frame_shape,
	hist_shape, process_shape;

#endif
