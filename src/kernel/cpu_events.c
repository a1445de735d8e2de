#include "kernel/cpu_events.h"

#include "base/clock.h"
#include "kernel/kernel.h"
#include "kernel/links.h"

#include <errno.h>
#include <linux/perf_event.h>

#define EVENTS_PER_CPU 4

struct cpu_links {
	int links[EVENTS_PER_CPU];
	size_t count;
	uint32_t hotplug_steps; /* as of their making */
};

struct cpu_events {
	struct kernel *kernel;
	unsigned sample_hz;
	int cpu_count;
	struct cpu_links cpus[];
};

static uint32_t hotplug_steps(const struct cpu_events *events, int cpu)
{
	return LOAD(events->kernel->shared->hotplug.steps[cpu % MAX_CPUS]);
}

/* Returns 0 or an errno, which is ENODEV for a CPU that is offline. */
static int attach_on(struct cpu_events *events, int cpu)
{
	const int on_fault = PROGRAM_FD(events->kernel, on_fault);
	const struct {
		int program;
		uint64_t counter, period, cookie;
	} all[EVENTS_PER_CPU] = {
		{ on_fault, PERF_COUNT_SW_PAGE_FAULTS_MIN, 1, FAULT_WAS_MINOR },
		{ on_fault, PERF_COUNT_SW_PAGE_FAULTS_MAJ, 1, FAULT_WAS_MAJOR },
		{ on_fault, PERF_COUNT_SW_PAGE_FAULTS, 1, FAULT_BEGINS },
		{ PROGRAM_FD(events->kernel, on_sample), PERF_COUNT_SW_CPU_CLOCK,
		  SECOND / events->sample_hz, 0 },
	};
	struct cpu_links *kept = &events->cpus[cpu];

	kept->hotplug_steps = hotplug_steps(events, cpu);
	for (size_t i = 0; i < EVENTS_PER_CPU; i++) {
		struct perf_event_attr event = { .type = PERF_TYPE_SOFTWARE,
						 .config = all[i].counter,
						 .sample_period = all[i].period,
						 .exclude_idle = true };
		int link;

		if (all[i].program < 0)
			continue;
		link = link_perf_event(all[i].program, &event, -1, cpu, all[i].cookie);
		if (link < 0)
			return errno;
		kept->links[kept->count++] = link;
	}
	return 0;
}

static void detach_on(struct cpu_events *events, int cpu)
{
	struct cpu_links *kept = &events->cpus[cpu];

	while (kept->count)
		kernel_close_link(events->kernel, kept->links[--kept->count]);
}

struct cpu_events *cpu_events_attach(struct kernel *kernel, unsigned sample_hz,
				     struct cbt_error *error)
{
	int count = libbpf_num_possible_cpus();
	struct cpu_events *events =
		count > 0 ? calloc(1, sizeof(*events) + count * sizeof(*events->cpus)) : NULL;

	if (!events) {
		fail(error, "cannot list the CPUs: %m");
		return NULL;
	}
	*events = (struct cpu_events){ kernel, sample_hz, count };
	for (int cpu = 0; cpu < count; cpu++) {
		errno = attach_on(events, cpu);
		if (errno && errno != ENODEV) {
			fail(error, "cannot attach to a software perf event: %m; lower "
				    "kernel.perf_event_paranoid to 2, or use --audit none");
			cpu_events_detach(events);
			return NULL;
		}
	}
	return events;
}

void cpu_events_detach(struct cpu_events *events)
{
	for (int cpu = 0; events && cpu < events->cpu_count; cpu++)
		detach_on(events, cpu);
	free(events);
}

int cpu_events_restore_next(struct cpu_events *events)
{
	for (int cpu = 0; cpu < events->cpu_count; cpu++) {
		int cause;

		if (events->cpus[cpu].hotplug_steps == hotplug_steps(events, cpu))
			continue;
		detach_on(events, cpu);
		cause = attach_on(events, cpu);
		if (cause ? cause != ENODEV : events->cpus[cpu].count > 0)
			return cpu;
	}
	return -1;
}
