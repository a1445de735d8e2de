/* The frameworks that we know. */
#ifndef FRAMEWORKS_TABLE_H
#define FRAMEWORKS_TABLE_H

#include "frameworks/framework.h"

/* By rank; NULL past the last. */
const struct framework *framework_at(size_t rank);

/* Lower is nearer to the application. NULL comes last. */
size_t framework_rank(const struct framework *framework);

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument */
#define FRAMEWORKS_EACH(each)                                                                      \
	for (const struct framework *each = framework_at(0); each;                                 \
	     each = framework_at(framework_rank(each) + 1))
/* NOLINTEND(bugprone-macro-parentheses) */

const struct framework *framework_of_preset(const char *name);
const struct framework *framework_of_module(const struct module *module);

/* MODULE may be NULL. */
bool module_name_starts(const struct module *module, const char *start);

#endif
