/* A finding as the program's own call into the C or C++ library. */
#ifndef MODEL_LIBRARY_CALL_H
#define MODEL_LIBRARY_CALL_H

#include "model/names.h"

#define DETAIL_OF_NULL "NULL"
#define CALL_SITE_FRAMES 12

/* A key for tables: a callback, and the nearest frames that lead to a call. */
struct call_site {
	struct {
		const char *module;
		uint64_t address;
	} frames[CALL_SITE_FRAMES];
	int node, between;
};

/* From frame FIRST of the finding's stack, and up to MOST frames that are not inlined. */
struct call_site call_site_of(const struct finding *finding, size_t first, size_t most);

/* These three take a NULL stack too. */

/* The index of the innermost function's own frame, past what is inlined into it. */
size_t stack_own_frame(const struct stack *stack);

/* How many of the innermost frames are in the runtime's own files, or in the C library's. */
size_t runtime_depth(const struct stack *stack);
size_t c_library_depth(const struct stack *stack);

/* What was called from beyond DEPTH: "usleep" for a clock_nanosleep, "strdup" for its malloc. */
struct long_text called_name(const struct finding *finding, size_t depth);

/* free(NULL) */
bool finding_frees_nothing(const struct finding *finding);

#endif
