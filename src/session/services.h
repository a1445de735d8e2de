/* What every part of a session may call on. It is set up once, and holds no state of its own. */
#ifndef SESSION_SERVICES_H
#define SESSION_SERVICES_H

#include "base/clock.h"
#include "collect/collector.h"
#include "kernel/load.h"
#include "plan/needs.h"
#include "session/notices.h"

#define TICKS_PER_SECOND 10
#define TICK_NS (SECOND / TICKS_PER_SECOND)

struct services {
	const struct cbt_options *options;
	unsigned flags; /* enum cbt_start_flag */
	struct plan_needs needs;
	struct plan *plan;
	struct module_set *modules;
	struct kernel *kernel;
	struct collector *collector;
	struct notices *notices;
};

/* During a run, a probe that cannot be placed is a warning and a loss. */
static inline void admit_failed_probe(const struct services *services,
				      const struct cbt_error *error)
{
	notify(services->notices, CBT_NOTICE_WARNING, "%s", error->message);
	collector_add_loss(services->collector, LOST_PROBES, 1);
}

#endif
