/* Where control can go in a function, and by which ways it can leave. */
#ifndef BINARY_FLOW_H
#define BINARY_FLOW_H

#include "binary/body.h"

/* Adds the other parts, and marks what is branched to and what is reachable. */
void body_follow(struct body *body);

#endif
