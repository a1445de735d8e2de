/* The machine-wide hooks: tracepoints, page faults and the sampling clock. */
#include "trace/trace.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <unistd.h>

/* Enough to see where a late call spent its time. A prime, so that it follows no audio period. */
#define BACKGROUND_SAMPLE_HZ 199

static int keep(struct cbt_trace *trace, int link, const char *what, struct cbt_error *error)
{
	int *slot;

	if (link < 0)
		return fail(error, "cannot attach to %s: %m; run `cbtrace doctor`", what);
	slot = VEC_ADD(&trace->hooks);
	if (!slot) {
		close(link);
		return fail_memory(error);
	}
	*slot = link;
	return 0;
}

static int attach_tracepoints(struct cbt_trace *trace, struct cbt_error *error)
{
	static const char *const programs[] = {
		"on_fork",   "on_exec",		"on_exit",	    "on_waking",
		"on_switch", "on_syscall_exit", "on_syscall_enter",
	};

	for (size_t i = 0; i < ARRAY_LENGTH(programs); i++) {
		int program = kernel_program(trace->kernel, programs[i]);

		if (program >= 0 &&
		    keep(trace, bpf_raw_tracepoint_open(NULL, program), "a tracepoint", error))
			return -1;
	}
	return 0;
}

static int attach_interrupts(struct cbt_trace *trace, struct cbt_error *error)
{
	static const struct {
		const char *name, *begin, *end;
	} kinds[] = {
		{ "irq_handler", "on_device_irq", "on_hard_irq_end" },
		{ "softirq", "on_soft_irq", "on_soft_irq_end" },
		{ "local_timer", "on_vector_irq", "on_hard_irq_end" },
		{ "call_function", "on_vector_irq", "on_hard_irq_end" },
		{ "call_function_single", "on_vector_irq", "on_hard_irq_end" },
		{ "irq_work", "on_vector_irq", "on_hard_irq_end" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
		char name[64];
		int link;

		/* The end first, so that no interrupt is left open. */
		snprintf(name, sizeof(name), "%s_exit", kinds[i].name);
		link = bpf_raw_tracepoint_open(name, kernel_program(trace->kernel, kinds[i].end));
		if (link < 0 && errno == ENOENT)
			continue; /* another architecture's */
		if (keep(trace, link, name, error))
			return -1;
		snprintf(name, sizeof(name), "%s_entry", kinds[i].name);
		link = bpf_raw_tracepoint_open(name, kernel_program(trace->kernel, kinds[i].begin));
		if (keep(trace, link, name, error))
			return -1;
	}
	return 0;
}

static int attach_on_each_cpu(struct cbt_trace *trace, const char *program_name, uint64_t counter,
			      uint64_t period, uint64_t cookie, struct cbt_error *error)
{
	int program = kernel_program(trace->kernel, program_name);
	long cpus = sysconf(_SC_NPROCESSORS_CONF);

	for (int cpu = 0; program >= 0 && cpu < cpus; cpu++) {
		struct perf_event_attr event = {
			.type = PERF_TYPE_SOFTWARE,
			.config = counter,
			.sample_period = period,
			.exclude_idle = true,
		};
		int link = link_perf_event(program, &event, -1, cpu, cookie);

		if (link < 0 && errno == ENODEV)
			continue; /* offline */
		if (keep(trace, link, "a software perf event", error))
			return -1;
	}
	return 0;
}

int hooks_attach(struct cbt_trace *trace, struct cbt_error *error)
{
	unsigned hz = trace->options->sample_hz ? trace->options->sample_hz : BACKGROUND_SAMPLE_HZ;

	if (attach_tracepoints(trace, error) || attach_interrupts(trace, error) ||
	    attach_on_each_cpu(trace, "on_fault", PERF_COUNT_SW_PAGE_FAULTS_MIN, 1, FAULT_WAS_MINOR,
			       error) ||
	    attach_on_each_cpu(trace, "on_fault", PERF_COUNT_SW_PAGE_FAULTS_MAJ, 1, FAULT_WAS_MAJOR,
			       error) ||
	    attach_on_each_cpu(trace, "on_fault", PERF_COUNT_SW_PAGE_FAULTS, 1, FAULT_BEGINS,
			       error))
		return -1;
	return attach_on_each_cpu(trace, "on_sample", PERF_COUNT_SW_CPU_CLOCK, SECOND / hz, 0,
				  error);
}

void hooks_detach(struct cbt_trace *trace)
{
	VEC_EACH(link, &trace->hooks)
		closer_add(&trace->closer, *link);
	VEC_FREE(&trace->hooks);
}
