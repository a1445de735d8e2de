#include "kernel/sched_log.h"

#include "kernel/kernel.h"

const struct sched_log *kernel_sched_log(const struct kernel *kernel)
{
	return &kernel->shared->sched_log;
}

bool kernel_name_code(struct kernel *kernel, struct kernel_name_request *request)
{
	struct bpf_test_run_opts run = { .sz = sizeof(run),
					 .ctx_in = request,
					 .ctx_size_in = sizeof(*request) };

	return !bpf_prog_test_run_opts(PROGRAM_FD(kernel, name_kernel_code), &run);
}
