/* Exits that need no single step: the branches by which a function goes on to its epilogue. */
#ifndef BINARY_LAST_BRANCHES_H
#define BINARY_LAST_BRANCHES_H

#include "binary/sites.h"

/*
 * Each call that returns passes one of these with its condition met, and then does no more than
 * restore registers. Where no branch leads to an epilogue, the place is an instruction of that.
 */
struct last_branches {
	struct entry_site places[8];
	size_t count;
};

/* False if some way out is not certain, or none is by a branch. They see no return value. */
bool sites_find_last_branches(struct module *module, uint64_t function,
			      struct last_branches *exits);

#endif
