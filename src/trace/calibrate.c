/*
 * What our programs cost on this machine. For a few milliseconds the pump poses as a traced thread
 * and times probes, syscalls and faults of its own. All that it counts goes to OWN_NODE, which no
 * report shows; our process is never named as a target, so nothing else in it is traced.
 */
#include "trace/own_code.h"
#include "trace/trace.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BATCHES 9
#define REPEATS 8
#define PATIENCE_NS (2 * MILLISECOND) /* for one operation; an emulated machine needs it */
#define FRAME_WORDS 12

struct trial {
	struct cbt_trace *trace;
	struct thread thread; /* ours, as BPF is to see it */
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

static bool pose(struct trial *trial)
{
	return !bpf_map_update_elem(trial->trace->kernel->maps.threads, &trial->thread.tid,
				    &trial->thread, BPF_ANY);
}

/* What probes at ENTRY and EXIT add to a call of ENTRY. With no EXIT it is an audited function. */
static uint64_t time_probed(struct trial *trial, own_code *entry, own_code *exit)
{
	struct kernel *kernel = trial->trace->kernel;
	struct site sites[OWN_SITES] = {
		{ .role = exit ? ROLE_ENTER : ROLE_ALLOC, .callback = OWN_CALLBACK_ID },
		{ .role = ROLE_RETURN },
	};
	own_code *places[OWN_SITES] = { entry, exit };
	int links[OWN_SITES] = { -1, -1 };
	bool attached = true;
	uint64_t ns;

	if (entry == exit)
		sites[1] = (struct site){ .role = ROLE_LANDING, .sp_delta = URETPROBE_SP_DELTA };
	for (uint32_t i = 0; i < OWN_SITES && places[i]; i++) {
		uint32_t index = MAX_SITES - OWN_SITES + i;

		if (!bpf_map_update_elem(kernel->maps.sites, &index, &sites[i], BPF_ANY))
			links[i] = own_code_probe(kernel, trial->self, places[i],
						  sites[i].role == ROLE_LANDING, index);
		attached &= links[i] >= 0;
	}
	ns = attached ? time_of(trial, entry) : 0;
	for (size_t i = 0; i < OWN_SITES; i++)
		if (links[i] >= 0)
			closer_add(&trial->trace->closer, links[i]);
	return ns;
}

static void time_calls(struct trial *trial, struct costs *costs)
{
	const struct settings *settings = &trial->trace->kernel->wishes.settings;

	costs->call = time_probed(trial, own_quick_call, own_quick_exit);
	costs->step = excess(time_probed(trial, own_slow_call, own_slow_exit), costs->call);
	if (settings->uretprobe)
		costs->uretprobe_call = time_probed(trial, own_plain_call, own_plain_call);
}

/* What recognising a stack adds to our syscall, which takes WITHOUT as long as it has none. */
static uint64_t time_stack(struct trial *trial, uint64_t without)
{
	struct kernel *kernel = trial->trace->kernel;
	uint32_t tgid = trial->thread.tgid, count = OWN_STEPS, indexes[OWN_STEPS];
	struct branch_key key = {
		.value = (uintptr_t)own_syscall_return,
		.step = kernel->state->epochs[tgid % PROCESS_FILTER_SIZE] | STACK_TICKET,
		.tgid = tgid,
	};
	struct step steps[OWN_STEPS] = { [TYPICAL_FRAMES] = { .flags = STEP_LAST } };
	uint64_t ns = 0;

	for (size_t i = 0; i < OWN_STEPS; i++)
		indexes[i] = MAX_STEPS - OWN_STEPS + i;
	for (size_t i = 0; i < TYPICAL_FRAMES; i++)
		steps[i].offset = (uintptr_t)&trial->stack[i * FRAME_WORDS] - trial->caller.sp;
	if (!bpf_map_update_batch(kernel->maps.steps, indexes, steps, &count, NULL) &&
	    !bpf_map_update_elem(kernel->maps.branches, &key, indexes, BPF_ANY))
		ns = time_of(trial, own_syscall);
	bpf_map_delete_elem(kernel->maps.branches, &key);
	return excess(ns, without);
}

static void time_audits(struct trial *trial, struct costs *costs)
{
	const struct settings *settings = &trial->trace->kernel->wishes.settings;
	uint64_t syscall;

	trial->thread.depth = 1;
	trial->thread.frames[0] = (struct frame){ .kind = FRAME_SPAN, .node = OWN_NODE };
	if (!pose(trial))
		return;
	syscall = time_of(trial, own_syscall);
	costs->syscall = excess(syscall, costs->bare_syscall);
	costs->stack = time_stack(trial, syscall);
	if (settings->audit_faults)
		costs->fault = excess(time_of(trial, NULL), costs->bare_fault);
	if (settings->audit_calls && trial->self)
		costs->audited_call = time_probed(trial, own_audited_call, NULL);
}

/* Each of our syscalls passes for the wait between two cycles. */
static void time_cycles(struct trial *trial, struct costs *costs)
{
	trial->thread.depth = 0;
	trial->thread.frames[0].kind = FRAME_FREE;
	trial->thread.choice = (struct choice){ .callback = OWN_CALLBACK_ID,
						.calling = CALLING_CYCLES,
						.wait = { .syscall = trial->caller.syscall } };
	time_of(trial, own_syscall); /* to learn its stack pointer from here */
	trial->thread.choice.wait.sp = trial->caller.sp;
	if (pose(trial))
		costs->cycle = excess(time_of(trial, own_syscall), costs->bare_syscall);
}

static void time_hooks(struct trial *trial, struct costs *costs)
{
	struct kernel *kernel = trial->trace->kernel;
	struct state *state = kernel->state;
	struct thread *thread = &trial->thread;

	thread->tid = kernel_global_id(kernel, gettid());
	thread->tgid = kernel_global_id(kernel, getpid());
	thread->serial = OWN_SERIAL;
	thread->last_root = OWN_NODE;
	thread->session = state->session;
	if (!thread->tid || !pose(trial))
		return;
	state->process_filter[thread->tgid % PROCESS_FILTER_SIZE] = true;
	INCREASE(state->thread_filter[thread->tid % THREAD_FILTER_SIZE], 1);
	state->nodes[OWN_NODE].calls_skipped = UINT64_MAX;
	if (trial->self)
		time_calls(trial, costs);
	time_audits(trial, costs);
	if (kernel->wishes.settings.has_cycles)
		time_cycles(trial, costs);
	bpf_map_delete_elem(kernel->maps.threads, &thread->tid);
	INCREASE(state->thread_filter[thread->tid % THREAD_FILTER_SIZE], -1);
}

static void time_bare(struct trial *trial, struct costs *costs)
{
	costs->bare_syscall = time_of(trial, own_syscall);
	costs->bare_fault = time_of(trial, NULL);
}

static void run_trial(struct cbt_trace *trace, struct process *self,
		      void (*run)(struct trial *, struct costs *))
{
	/* A wait that fails at once, since it has no room for an event. */
	struct trial trial = { .trace = trace,
			       .self = self,
			       .caller.syscall = SYS_epoll_pwait,
			       .page_size = sysconf(_SC_PAGESIZE) };

	trial.pages = mmap(NULL, REPEATS * trial.page_size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (trial.pages == MAP_FAILED)
		return;
	run(&trial, &trace->costs);
	munmap(trial.pages, REPEATS * trial.page_size);
}

void calibrate_before_hooks(struct cbt_trace *trace)
{
	run_trial(trace, NULL, time_bare);
}

void calibrate(struct cbt_trace *trace)
{
	struct process *self = NULL;
	struct module_set *modules;

	if (trace->costs.calibrated || !trace->kernel->state->enabled)
		return;
	trace->costs.calibrated = true;
	modules = trace->needs.probes ? module_set_new(NULL, 0, false) : NULL;
	if (modules)
		self = process_open(getpid(), modules, NULL);
	run_trial(trace, self, time_hooks);
	if (self)
		process_close(self);
	if (modules)
		module_set_free(modules);
}
