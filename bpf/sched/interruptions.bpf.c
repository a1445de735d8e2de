/* Interrupts and page faults: time on the CPU that is not the call's own. */
#include "audit/audit.h"
#include "sched/sched.h"
#include "self/cost.h"

#define SHORT_IRQ_NS 20000 /* counted, but not worth a place on the timeline */
/* Past this, the interrupt that took our sample has worked for other timers too. */
#define SAMPLING_IRQ_NS 200000

struct unprobed_pages unprobed = { 0 };

enum {
	HARD,
	SOFT
};

/* What an interruption must leave out, because it is counted under another cause. */
static __always_inline __u64 counted_elsewhere(struct thread *thread)
{
	return thread->usage.irq + thread->usage.preempted + thread->usage.blocked;
}

static __always_inline void begin(struct thread *thread, struct interruption *span, __u32 what)
{
	span->what = what;
	span->excluded_before = counted_elsewhere(thread);
	span->offcpu_before = thread->usage.offcpu;
	span->tracer_before = thread->usage.tracer;
	span->sleeps_before = thread->usage.sleeps;
	span->start = bpf_ktime_get_ns();
}

static __always_inline __u64 own_time(struct thread *thread, struct interruption *span, __u64 ns)
{
	__u64 excluded = counted_elsewhere(thread) - span->excluded_before;

	return ns > excluded ? ns - excluded : 0;
}

/* It came about because of us, and has taken NS. */
static __always_inline void charge_rest(struct thread *thread, struct interruption *span, __u64 ns)
{
	__u64 charged = thread->usage.tracer - span->tracer_before;

	if (ns > charged)
		charge_tracer(thread, ns - charged);
}

static __always_inline void keep_if_longest(struct thread *thread, enum part part,
					    struct interruption *span, __u64 ns, __u32 stack)
{
	struct episode *worst = &thread->worst[part];

	if (ns > worst->ns)
		*worst = (struct episode){ .start = span->start,
					   .ns = ns,
					   .what = span->what,
					   .stack = stack,
					   .part = part };
}

static __always_inline int mark_irq(int level, __u32 what)
{
	__u32 tid = current_tid();
	struct thread *thread = traced_thread(tid);
	struct cpu *cpu = this_cpu();
	struct interruption *span;

	if (!cpu)
		return 0;
	if (level == HARD) {
		cpu->hard_irq = what;
	} else {
		cpu->soft_irq = what;
		cpu->soft_irq_tid = tid;
	}
	if (!thread)
		return 0;
	span = &thread->irqs[level];
	if (what) {
		begin(thread, span, what);
	} else if (span->start) {
		__u64 ns = own_time(thread, span, bpf_ktime_get_ns() - span->start);

		ADD(thread->usage.irq, ns);
		if (level == HARD && thread->took_sample)
			charge_rest(thread, span, ns < SAMPLING_IRQ_NS ? ns : SAMPLING_IRQ_NS);
		thread->took_sample = false;
		keep_if_longest(thread, PART_IRQ, span, ns, 0);
		if (thread->depth && ns > SHORT_IRQ_NS)
			log_event(thread, EVENT_IRQ, span->start, ns, span->what, 0);
		span->start = 0;
	}
	return 0;
}

/* User space attaches these to the tracepoints that this kernel has. */
SEC("raw_tp")
int on_device_irq(const __u64 *args)
{
	return mark_irq(HARD, IRQ_DEVICE | (args[0] & IRQ_NUMBER_MASK));
}

SEC("raw_tp")
int on_vector_irq(const __u64 *args)
{
	return mark_irq(HARD, IRQ_VECTOR | (args[0] & IRQ_NUMBER_MASK));
}

SEC("raw_tp")
int on_hard_irq_end(const __u64 *args)
{
	return mark_irq(HARD, 0);
}

SEC("raw_tp")
int on_soft_irq(const __u64 *args)
{
	return mark_irq(SOFT, IRQ_SOFT | (args[0] & IRQ_NUMBER_MASK));
}

SEC("raw_tp")
int on_soft_irq_end(const __u64 *args)
{
	return mark_irq(SOFT, 0);
}

/* The kernel's struct bpf_perf_event_data. */
struct fault_context {
	__u8 registers[USER_REGISTER_BYTES];
	__u64 sample_period, address;
};

GLOBAL int is_our_fault(__u64 address)
{
	for (int i = 0; i < UNPROBED_PAGES; i++)
		if (unprobed.pages[i] && unprobed.pages[i] == (address & unprobed.mask)) {
			unprobed.pages[i] = 0;
			return true;
		}
	return false;
}

SEC("perf_event")
int on_fault(struct fault_context *context)
{
	struct thread *thread = traced_thread(current_tid());
	struct measure measure = { .counted = true, .timed = true };
	struct tally_key key = { .type = TALLY_FAULT };
	__u64 moment = bpf_get_attach_cookie(context), own;
	struct interruption fault;

	if (!thread)
		return 0;
	if (in_probe_step()) {
		thread->faults_seen += moment != FAULT_BEGINS;
		return 0;
	}
	if (moment == FAULT_BEGINS) {
		begin(thread, &thread->fault, 0);
		return 0;
	}
	fault = thread->fault;
	if (!fault.start)
		return 0;
	thread->fault.start = 0;
	thread->faults_seen++;
	if (is_our_fault(context->address)) {
		charge_rest(thread, &thread->fault, bpf_ktime_get_ns() - fault.start);
		return 0;
	}
	begin_run(thread, TRAP_NONE);
	measure.ns = bpf_ktime_get_ns() - fault.start;
	measure.blocked = thread->usage.sleeps != fault.sleeps_before;
	measure.blocked_ns = measure.blocked ? thread->usage.offcpu - fault.offcpu_before : 0;
	fault.what = key.what = moment == FAULT_WAS_MAJOR;
	own = own_time(thread, &fault, measure.ns);
	thread->usage.fault += own;
	thread->usage.major_faults += key.what;
	thread->usage.minor_faults += !key.what;
	if (place_finding(thread, &key, REGISTER_SP(user_registers())))
		count_finding(&key, &measure);
	keep_if_longest(thread, PART_FAULT, &fault, own, key.stack);
	if (thread->depth)
		log_event(thread, EVENT_FAULT, fault.start, measure.ns, key.what, 0);
	end_run(thread);
	return 0;
}
