#include "kernel/tracepoints.h"

#include "kernel/kernel.h"

#include <errno.h>
#include <unistd.h>

struct tracepoints {
	struct kernel *kernel;
	VEC(int) links;
};

/* A program of type tp_btf knows its tracepoint, and needs no NAME. */
static int attach(struct tracepoints *tracepoints, const char *name, int program,
		  struct cbt_error *error)
{
	int link = program < 0 ? -1 : bpf_raw_tracepoint_open(name, program), *kept;

	/* The options do not need it, or it is another architecture's. */
	if (program < 0 || (link < 0 && name && errno == ENOENT))
		return 0;
	if (link < 0)
		return fail(error, "cannot attach to %s: %m; run `cbtrace doctor`",
			    name ? name : "a tracepoint");
	kept = VEC_ADD(&tracepoints->links);
	if (!kept) {
		close(link);
		return fail_memory(error);
	}
	*kept = link;
	return 0;
}

struct tracepoints *tracepoints_attach(struct kernel *kernel, struct cbt_error *error)
{
	/* A call from another core wakes nobody, but takes a traced thread's time. */
	bool times_irqs = TRACES_PROCESSES(kernel->options.settings);
	/* Each end before its beginning, so that nothing is left open. */
	const struct {
		int program;
		const char *name;
	} all[] = {
		{ PROGRAM_FD(kernel, on_exit), NULL },
		{ PROGRAM_FD(kernel, on_fork), NULL },
		{ PROGRAM_FD(kernel, on_exec), NULL },
		{ PROGRAM_FD(kernel, on_signal), NULL },
		{ PROGRAM_FD(kernel, on_timer), NULL },
		{ PROGRAM_FD(kernel, on_migration), NULL },
		{ PROGRAM_FD(kernel, on_rename), NULL },
		{ PROGRAM_FD(kernel, on_waking), NULL },
		{ PROGRAM_FD(kernel, on_first_wakeup), NULL },
		{ PROGRAM_FD(kernel, on_switch), NULL },
		{ PROGRAM_FD(kernel, after_stream_syscall), NULL },
		{ PROGRAM_FD(kernel, before_stream_syscall), NULL },
		{ PROGRAM_FD(kernel, on_syscall_exit), NULL },
		{ PROGRAM_FD(kernel, on_syscall_enter), NULL },
		/* These must follow on_syscall_exit and on_exec. */
		{ PROGRAM_FD(kernel, after_syscall), NULL },
		{ PROGRAM_FD(kernel, after_exec), NULL },
		{ PROGRAM_FD(kernel, before_running), NULL },
		{ PROGRAM_FD(kernel, on_hard_irq_end), "irq_handler_exit" },
		{ PROGRAM_FD(kernel, on_device_irq), "irq_handler_entry" },
		{ PROGRAM_FD(kernel, on_soft_irq_end), "softirq_exit" },
		{ PROGRAM_FD(kernel, on_soft_irq), "softirq_entry" },
		{ PROGRAM_FD(kernel, on_hard_irq_end), "local_timer_exit" },
		{ PROGRAM_FD(kernel, on_vector_irq), "local_timer_entry" },
		{ times_irqs ? PROGRAM_FD(kernel, on_hard_irq_end) : -1, "call_function_exit" },
		{ times_irqs ? PROGRAM_FD(kernel, on_vector_irq) : -1, "call_function_entry" },
		{ times_irqs ? PROGRAM_FD(kernel, on_hard_irq_end) : -1,
		  "call_function_single_exit" },
		{ times_irqs ? PROGRAM_FD(kernel, on_vector_irq) : -1,
		  "call_function_single_entry" },
		{ PROGRAM_FD(kernel, on_hard_irq_end), "irq_work_exit" },
		{ PROGRAM_FD(kernel, on_vector_irq), "irq_work_entry" },
		{ PROGRAM_FD(kernel, on_hotplug_step), "cpuhp_exit" },
	};
	struct tracepoints *tracepoints = calloc(1, sizeof(*tracepoints));

	if (!tracepoints) {
		fail_memory(error);
		return NULL;
	}
	tracepoints->kernel = kernel;
	for (size_t i = 0; i < ARRAY_LENGTH(all); i++) {
		if (attach(tracepoints, all[i].name, all[i].program, error)) {
			tracepoints_detach(tracepoints);
			return NULL;
		}
	}
	return tracepoints;
}

void tracepoints_detach(struct tracepoints *tracepoints)
{
	if (!tracepoints)
		return;
	VEC_EACH(link, &tracepoints->links)
		kernel_close_link(tracepoints->kernel, *link);
	VEC_FREE(&tracepoints->links);
	free(tracepoints);
}
