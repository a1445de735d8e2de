/* A compiler's specialised copies of a function, in a file that has lost their names. */
#ifndef BINARY_CLONES_H
#define BINARY_CLONES_H

#include "binary/module.h"

/*
 * The address of a function that has no symbol, is called directly, and is so like FUNCTION that it
 * may be a copy; or 0. This is a guess, good for a warning and no more.
 */
uint64_t module_find_unnamed_clone(struct module *module, uint64_t function, bool is_program);

#endif
