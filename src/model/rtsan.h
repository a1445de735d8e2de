/* The patterns of RealtimeSanitizer's suppression files, applied to our findings. */
#ifndef MODEL_RTSAN_H
#define MODEL_RTSAN_H

#include "model/snapshot.h"

/* By the function that RealtimeSanitizer would have intercepted. */
bool rtsan_matches_function(const char *pattern, const struct finding *finding);

/* By any function on the way there. STACK may be NULL. */
bool rtsan_matches_stack(const char *pattern, const struct stack *stack);

#endif
