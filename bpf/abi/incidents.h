/* What the machine or another process did to a thread. */
#ifndef BPF_ABI_INCIDENTS_H
#define BPF_ABI_INCIDENTS_H

/* In the order of the model's kinds of incident. */
enum incident_type {
	SAW_STEAL,
	SAW_TIMER_BURST,
	SAW_LATE_TICK,
	SAW_LATE_TIMER,
	SAW_IDLE_EXIT,
	SAW_CPU_QUOTA,
	SAW_RT_LIMIT,
	SAW_FAIR_SERVER,
	SAW_DEADLINE_RUNTIME,
	SAW_STOP,
	SAW_DEBUGGER,
	SAW_FREEZER,
	SAW_DENORMALS,
	SAW_FIRST_DENORMALS,
	SAW_DEMOTION, /* this and the rest matter without a late call too */
	SAW_KILL,
	SAW_RTTIME_LIMIT,
	SAW_CPU_LIMIT,
	SAW_OUT_OF_MEMORY,
	INCIDENT_TYPES
};

#endif
