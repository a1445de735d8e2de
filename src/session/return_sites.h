/* Probes where callers get a call back: for a function that can leave unseen, and for the fast
 * exit. */
#ifndef SESSION_RETURN_SITES_H
#define SESSION_RETURN_SITES_H

#include "session/uprobes.h"

/* One caller's return site, probed for one callback. */
struct return_site {
	struct module *module;
	uint64_t return_address;
	int callback, site;
	bool published;
};

/* Starts zeroed, but for the first. */
struct return_sites {
	struct uprobes *uprobes;

	VEC(struct return_site) list;
	size_t searched; /* so many of the plan's callbacks have had their callers looked for */
};

/* For each new callback that can leave unseen, the direct callers in its own module. */
void return_sites_add_known(struct return_sites *sites);
/* One that BPF has seen. False if it cannot be probed. */
bool return_sites_add(struct return_sites *sites, int callback, const struct target *target,
		      uint64_t return_address);
void return_sites_remove(struct return_sites *sites, int callback);

/* Tells BPF of those whose probes are attached. */
void return_sites_publish(struct return_sites *sites);
/* Has BPF report a target's callers again, after its code has changed or it has exited. */
void return_sites_forget(struct return_sites *sites, const struct target *target);

/* How often the callback's return sites were passed without closing a call. */
uint64_t return_sites_idle_hits(const struct return_sites *sites, int callback);

#endif
