/* A function's code, decoded: its own, its .cold part, and what it reaches by direct jumps. */
#ifndef BINARY_BODY_H
#define BINARY_BODY_H

#include "binary/module_private.h"

#define BODY_MAX_PARTS 24
#define MAX_SLIDE 12 /* instructions that a probe may be moved past */

struct part {
	uint64_t start, size;
	VEC(struct instruction) code;
	bool own;      /* the function itself or its .cold part, and not another function */
	bool compiled; /* it has handlers or tables, so what seems unreachable is still code */
	bool tried_tables, has_tables;
	bool falls_off; /* into whatever follows it */
};

struct body {
	struct module *module;
	struct part parts[BODY_MAX_PARTS];
	size_t part_count;
	bool tail_jumps, leaves_unseen;
	bool hidden_targets;	  /* an indirect jump may land anywhere in it */
	bool hidden_bare_targets; /* even before the frame is set up */
};

/* Decodes the one function around ADDRESS. Call body_free whatever the result. */
int body_read(struct body *body, struct module *module, uint64_t address, struct cbt_error *error);
void body_free(struct body *body);

/* Appends the function around ADDRESS as a part; NULL if it is not code for certain. */
struct part *body_add_part(struct body *body, uint64_t address, struct cbt_error *error);

struct instruction *part_instruction_at(const struct part *part, uint64_t address);

/* True for a .cold part and the like: code that is jumped to and is no function. */
bool is_fragment(struct module *module, uint64_t start);

bool is_go_function(struct module *module, uint64_t address);
bool is_instruction(struct module *module, uint64_t address);
bool decode_at(const struct module *module, uint64_t address, struct instruction *instruction);

/* A quick test that can be fooled: the bytes before ADDRESS could be a call. */
bool may_follow_call(const struct module *module, uint64_t address);

#endif
