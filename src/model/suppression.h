/* Which violations a line of a suppression file accepts. */
#ifndef MODEL_SUPPRESSION_H
#define MODEL_SUPPRESSION_H

#include "model/gate.h"

bool suppression_accepts(const struct suppression *line, const struct violation *violation);

/* What a violation's finding is called under its rule. */
struct long_text violation_name(const struct violation *violation);

/* "malloc from grow at pool.c:12", which no other call site has; "" if the stack is unknown. */
struct long_text violation_site(const struct violation *violation);

/* By its name or module`name; for a plug-in also by its name or id. */
bool glob_matches_node(const char *glob, const struct node *node);

#endif
