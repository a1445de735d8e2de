/* How the running kernel treats real-time threads. */
#ifndef PROCESS_SCHEDULING_H
#define PROCESS_SCHEDULING_H

#include <stdbool.h>
#include <stdint.h>

/* What seldom or never changes, and takes some milliseconds to find out. */
struct kernel_traits {
	bool has_fair_server;
	bool has_rt_limit;   /* it heeds kernel.sched_rt_runtime_us */
	const char *preempt; /* NULL if it cannot be told */
};

struct scheduling {
	enum {
		FAIR_SERVER_ABSENT,
		FAIR_SERVER_UNREAD, /* on, unless somebody has turned it off */
		FAIR_SERVER_OFF,
		FAIR_SERVER_ON
	} fair_server;
	uint64_t fair_runtime_ns, fair_period_ns; /* of the core where it takes the largest share */
	bool rt_limited;			  /* by kernel.sched_rt_runtime_us */
	const char *preempt; /* none, voluntary, full, lazy or rt; NULL if it cannot be told */
};

/* ROOT goes before each path: "" but in tests. */
struct kernel_traits kernel_traits_read(const char *root);
struct scheduling scheduling_read(const char *root, const struct kernel_traits *traits);

/* This machine's, with traits that are read only once. */
struct scheduling scheduling_now(void);

#endif
