/* The threads from one that lost time to the end of its wait. snapshot.h has the links. */
#ifndef MODEL_WAIT_CHAIN_H
#define MODEL_WAIT_CHAIN_H

#include "base/vec.h"

struct wait_link;

typedef VEC(struct wait_link) wait_chain;

#endif
