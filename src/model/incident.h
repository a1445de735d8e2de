/* Something that the machine or another process did to a thread. */
#ifndef MODEL_INCIDENT_H
#define MODEL_INCIDENT_H

#include <stdbool.h>
#include <stdint.h>

enum incident_kind {
	INCIDENT_STEAL,	      /* of a core: the thread is whichever was on it, traced or not */
	INCIDENT_TIMER_BURST, /* likewise: timers ran back to back; the detail is a handler */
	INCIDENT_LATE_TICK,   /* likewise: time that a hypervisor took without counting it */
	INCIDENT_LATE_TIMER,
	INCIDENT_IDLE_EXIT,
	INCIDENT_CPU_QUOTA,
	INCIDENT_RT_LIMIT,
	INCIDENT_FAIR_SERVER,
	INCIDENT_DEADLINE_RUNTIME,
	INCIDENT_STOP,
	INCIDENT_DEBUGGER,
	INCIDENT_FREEZER,
	INCIDENT_DENORMALS,	  /* it had computed with them, then or earlier */
	INCIDENT_FIRST_DENORMALS, /* and not earlier */
	INCIDENT_DEMOTION,
	INCIDENT_KILL, /* this and the rest ended the process */
	INCIDENT_RTTIME_LIMIT,
	INCIDENT_CPU_LIMIT,
	INCIDENT_OUT_OF_MEMORY,
	INCIDENT_KINDS
};
extern const char *const incident_kind_names[INCIDENT_KINDS];

struct incident {
	enum incident_kind kind;
	int pid, tid, cpu;
	int64_t start_ns;
	uint64_t duration_ns;
	uint64_t lost_ns;	      /* somewhere within that time */
	const char *detail;	      /* the cgroup, the signal, or the policy that was lost */
	uint64_t limit_ns, period_ns; /* the CPU time that was allowed, and in how long */
	int by_pid, by_tid;	      /* who did it */
	const char *by_comm;	      /* NULL if that is not known */
};

static inline bool incident_is_stop(const struct incident *incident)
{
	return incident->kind >= INCIDENT_STOP && incident->kind <= INCIDENT_FREEZER;
}

#endif
