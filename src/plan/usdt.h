/* Finding the USDT probes that a spec names. */
#ifndef PLAN_USDT_H
#define PLAN_USDT_H

#include "plan/match.h"

int usdt_add_module(struct plan *plan, struct spec_match *match, struct module *module,
		    struct cbt_error *error);

#endif
