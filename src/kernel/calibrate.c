#include "kernel/calibrate.h"

#include "base/clock.h"
#include "binary/module_set.h"
#include "kernel/kernel.h"
#include "kernel/own_code.h"
#include "kernel/sites.h"
#include "kernel/stack_cache.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BATCHES 9
#define REPEATS 8
#define PATIENCE_NS (2 * MILLISECOND) /* for one operation; an emulated machine needs it */
#define FRAME_WORDS 12

_Static_assert(TYPICAL_FRAMES < OWN_STEPS, "a step for each frame, and the last");

struct trial {
	struct kernel *kernel;
	struct pose_request request;
	struct process *self; /* only if there are probes to time */
	struct own_caller caller;
	char *pages;
	size_t page_size;
	uint64_t stack[TYPICAL_FRAMES * FRAME_WORDS]; /* zeros, which stand for return addresses */
};

static int compare_times(const void *one, const void *other)
{
	return COMPARE(*(const uint64_t *)one, *(const uint64_t *)other);
}

/* With no CODE, the operation is a page fault. The median leaves out first uses and preemption. */
static uint64_t time_of(struct trial *trial, own_code *code)
{
	uint64_t times[BATCHES], deadline = now_ns() + PATIENCE_NS;
	size_t count = 0;

	while (count < BATCHES && (count < 3 || now_ns() < deadline)) {
		uint64_t start;

		if (!code)
			madvise(trial->pages, REPEATS * trial->page_size, MADV_DONTNEED);
		start = now_ns();
		for (size_t i = 0; i < REPEATS; i++) {
			if (code)
				code(&trial->caller);
			else
				((volatile char *)trial->pages)[i * trial->page_size] = 1;
		}
		times[count++] = now_ns() - start;
	}
	qsort(times, count, sizeof(*times), compare_times);
	return times[(count - 1) / 2] / REPEATS;
}

static uint64_t excess(uint64_t more, uint64_t less)
{
	return more > less ? more - less : 0;
}

static bool pose(struct trial *trial, enum pose pose)
{
	struct bpf_test_run_opts run = { .sz = sizeof(run),
					 .ctx_in = &trial->request,
					 .ctx_size_in = sizeof(trial->request) };

	trial->request.pose = pose;
	return !bpf_prog_test_run_opts(PROGRAM_FD(trial->kernel, pose), &run) && !run.retval;
}

/* What probes at ENTRY and EXIT add to a call of ENTRY. With no EXIT it is an audited function. */
static uint64_t time_probed(struct trial *trial, own_code *entry, own_code *exit)
{
	struct kernel *kernel = trial->kernel;
	enum role audited =
		kernel->options.settings.roles & 1U << ROLE_ALLOC ? ROLE_ALLOC : ROLE_LOCK;
	struct site sites[OWN_SITES] = {
		{ .role = exit ? ROLE_ENTER : audited, .callback = OWN_CALLBACK },
		{ .role = ROLE_RETURN },
	};
	own_code *places[OWN_SITES] = { entry, exit };
	int links[OWN_SITES] = { -1, -1 };
	bool attached = true;
	uint64_t ns;

	if (entry == exit)
		sites[1] =
			(struct site){ .role = ROLE_RETURN_SITE, .sp_delta = URETPROBE_SP_DELTA };
	for (uint32_t i = 0; i < OWN_SITES && places[i]; i++) {
		uint32_t index = USABLE_SITES + i;

		if (!kernel_set_site(kernel, index, &sites[i], NULL))
			links[i] = own_code_probe(kernel, trial->self, places[i],
						  sites[i].role == ROLE_RETURN_SITE, index);
		attached &= links[i] >= 0;
	}
	ns = attached ? time_of(trial, entry) : 0;
	for (size_t i = 0; i < OWN_SITES; i++)
		if (links[i] >= 0)
			kernel_close_link(kernel, links[i]);
	return ns;
}

static void time_calls(struct trial *trial, struct costs *costs)
{
	const struct settings *settings = &trial->kernel->options.settings;

	costs->call = time_probed(trial, own_quick_call, own_quick_exit);
	costs->step = excess(time_probed(trial, own_slow_call, own_slow_exit), costs->call);
	if (settings->uretprobe)
		costs->uretprobe_call = time_probed(trial, own_plain_call, own_plain_call);
}

/* What recognising a stack adds to our syscall, which takes WITHOUT as long as it has none. */
static uint64_t time_stack(struct trial *trial, uint64_t without)
{
	struct kernel *kernel = trial->kernel;
	uint32_t tgid = trial->request.tgid;
	struct branch_key key = {
		.value = (uintptr_t)own_syscall_return,
		.step = kernel->shared->epochs.by_tgid[tgid % PROCESS_FILTER_SIZE] | FIRST_STEP,
		.tgid = tgid,
	};
	struct step steps[OWN_STEPS] = { [TYPICAL_FRAMES] = { .flags = STEP_LAST } };
	uint64_t ns = 0;

	for (size_t i = 0; i < TYPICAL_FRAMES; i++)
		steps[i].offset = (uintptr_t)&trial->stack[i * FRAME_WORDS] - trial->caller.sp;
	if (kernel_write_steps(kernel, USABLE_STEPS, steps, OWN_STEPS) &&
	    kernel_add_branch(kernel, &key, USABLE_STEPS))
		ns = time_of(trial, own_syscall);
	kernel_remove_branch(kernel, &key);
	return excess(ns, without);
}

static void time_audits(struct trial *trial, struct costs *costs)
{
	const struct settings *settings = &trial->kernel->options.settings;
	uint64_t syscall;

	if (!pose(trial, POSE_IN_A_CALL))
		return;
	syscall = time_of(trial, own_syscall);
	costs->syscall = excess(syscall, costs->bare_syscall);
	costs->stack = time_stack(trial, syscall);
	if (settings->audit_faults)
		costs->fault = excess(time_of(trial, NULL), costs->bare_fault);
	if (trial->self)
		costs->audited_call = time_probed(trial, own_audited_call, NULL);
}

/* Each of our syscalls passes for the wait between two cycles. */
static void time_cycles(struct trial *trial, struct costs *costs)
{
	time_of(trial, own_syscall); /* to learn its stack pointer from here */
	trial->request.wait =
		(struct wait_key){ .syscall = trial->caller.syscall, .sp = trial->caller.sp };
	if (pose(trial, POSE_IN_CYCLES))
		costs->cycle = excess(time_of(trial, own_syscall), costs->bare_syscall);
}

static void time_traced(struct trial *trial, struct costs *costs)
{
	if (!pose(trial, POSE_BETWEEN_CALLS))
		return;
	if (trial->self)
		time_calls(trial, costs);
	time_audits(trial, costs);
	if (trial->kernel->options.settings.has_cycles)
		time_cycles(trial, costs);
	pose(trial, POSE_NOTHING);
}

static void time_bare(struct trial *trial, struct costs *costs)
{
	costs->bare_syscall = time_of(trial, own_syscall);
	costs->bare_fault = time_of(trial, NULL);
}

static void run_trial(struct kernel *kernel, struct process *self, struct costs *costs,
		      void (*run)(struct trial *, struct costs *))
{
	/* A wait that fails at once, since it has no room for an event. */
	struct trial trial = { .kernel = kernel,
			       .self = self,
			       .caller.syscall = SYS_epoll_pwait,
			       .page_size = sysconf(_SC_PAGESIZE) };

	trial.pages = mmap(NULL, REPEATS * trial.page_size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (trial.pages == MAP_FAILED)
		return;
	run(&trial, costs);
	munmap(trial.pages, REPEATS * trial.page_size);
}

void calibrate_bare(struct kernel *kernel, struct costs *costs)
{
	run_trial(kernel, NULL, costs, time_bare);
}

void calibrate_traced(struct kernel *kernel, struct costs *costs)
{
	struct module_set *modules =
		kernel->options.settings.roles ? module_set_new(NULL, 0, false) : NULL;
	struct process *self = modules ? process_open(getpid(), modules, NULL) : NULL;

	run_trial(kernel, self, costs, time_traced);
	costs->calibrated = true;
	if (self)
		process_close(self);
	if (modules)
		module_set_free(modules);
}
