/* How large a function's frame is at each of its places. */
#ifndef BINARY_FRAME_SIZES_H
#define BINARY_FRAME_SIZES_H

#include "binary/unwind.h"

/* With the return address, which is its last word. 0 if only the frame pointer tells. */
uint64_t frame_size_at(const struct code_address *place);

typedef void place_fn(void *context, const struct code_address *place);

/*
 * Visits places near NEAR in its function: each return address, and the first and last instruction
 * in each GRAIN of bytes.
 */
void visit_places(const struct code_address *near, uint64_t grain, place_fn *visit, void *context);

#endif
