#include "kernel/holds.h"

#include "kernel/kernel.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

struct holds *kernel_holds(struct kernel *kernel)
{
	return &kernel->shared->holds;
}

int kernel_bells_fd(const struct kernel *kernel)
{
	return MAP_FD(kernel, bells);
}

int kernel_open_bell(int bells_fd, int cpu)
{
	struct perf_event_attr event = { .type = PERF_TYPE_SOFTWARE,
					 .size = sizeof(event),
					 .config = PERF_COUNT_SW_BPF_OUTPUT,
					 .sample_period = 1,
					 .sample_type = PERF_SAMPLE_RAW,
					 .wakeup_events = 1 };
	int bell = (int)syscall(SYS_perf_event_open, &event, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (bell < 0)
		return -1;
	/* The kernel overwrites a read-only buffer, so nobody needs to empty it. */
	if (mmap(NULL, 2 * sysconf(_SC_PAGESIZE), PROT_READ, MAP_SHARED, bell, 0) != MAP_FAILED &&
	    !bpf_map_update_elem(bells_fd, &cpu, &bell, BPF_ANY))
		return bell;
	close(bell);
	return -1;
}
