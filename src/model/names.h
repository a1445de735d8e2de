/* How frames, findings and nodes are spelled wherever people read them. */
#ifndef MODEL_NAMES_H
#define MODEL_NAMES_H

#include "base/error.h"
#include "model/snapshot.h"

/* Use as frame_text(frame).text within one expression. What does not fit is cut. */
struct long_text {
	char text[2048];
};

struct long_text long_text(const char *format, ...) PRINTF_LIKE(1, 2);
void long_text_add(struct long_text *text, const char *format, ...) PRINTF_LIKE(2, 3);

/* module`function+0xoffset, or module`0xaddress without a symbol. */
struct long_text frame_text(const struct stack_frame *frame);

/* The same, followed by "(file:line)" and "[inlined]" where they apply. */
struct long_text frame_text_with_source(const struct stack_frame *frame);

/* "futex(WAIT)", "malloc". */
struct long_text finding_text(const struct finding *finding);
/* "malloc from Voice::render", or only the former if the caller is unknown. */
struct long_text finding_from_caller(const struct finding *finding);

/* "name", or "name [instance]". */
struct long_text node_own_name(const struct node *node);
/* The same, but module`name if a callback in another module has that name too. */
struct long_text node_name(const struct cbt_snapshot *snapshot, const struct node *node);
/* " (jackd, pid 12)" for a root with a namesake in another process, " #2" for one in its own. */
struct long_text node_owner(const struct cbt_snapshot *snapshot, const struct node *node);
/* Both: all that tells it from its siblings. */
struct long_text node_text(const struct cbt_snapshot *snapshot, const struct node *node);

/* By a file's name, which may be NULL. The runtime also has the C++ library and allocators. */
bool module_is_c_library(const char *module);
bool module_is_runtime(const char *module);

/* Whether it is in the C library, an allocator, or a language's standard library. */
bool frame_is_runtime(const struct stack_frame *frame);

/* The innermost frame outside the C and C++ runtimes, a named one if possible; or NULL. */
const struct stack_frame *stack_caller(const struct stack *stack);

/* The function, or module`0xaddress without a symbol. */
struct long_text frame_name(const struct stack_frame *frame);
/* The same, but the address is the function's own, so that all of its samples share it. */
struct long_text function_name(const struct stack_frame *frame);

#endif
