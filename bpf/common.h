/*
 * What every BPF file uses. Most work is done in global functions, which the verifier checks once
 * each; it takes their pointers for possibly NULL, hence the checks at their starts. Older kernels
 * allow a chain of only eight calls, with 512 bytes of stack in all, and several are that long.
 * A call costs some 10 ns where returns are mitigated, so what every callback passes is inlined.
 */
#ifndef BPF_COMMON_H
#define BPF_COMMON_H

#include "kernel.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <stdbool.h>

#ifdef __TARGET_ARCH_x86
#include "arch_x86.h"
#else
#include "arch_arm64.h"
#endif

#include "maps.h"
#include "shared.h"

extern const volatile struct settings settings;
extern struct state state;
extern struct thread blank_thread; /* zeros, for new map entries of any type */

/*
 * The verifier checks a global function apart from its callers, and knows nothing of its result.
 * Weak linkage puts the compiler in the same position, so that it keeps every check of that result.
 */
#define GLOBAL __weak __noinline

#define ONCE(variable) (*(volatile __typeof__(variable) *)&(variable))
#define ADD(variable, amount) __sync_fetch_and_add(&(variable), amount)
/* arm64 orders an addition with the accesses around it only if its result is used. */
#define ADD_IN_ORDER(variable, amount) asm volatile("" : : "r"(ADD(variable, amount)) : "memory")

/* An element of an array whose length is a power of two, in a way that the verifier can follow. */
#define AT(array, index)                                                                           \
	(array)[({                                                                                 \
		__u64 hidden = (index);                                                            \
		asm volatile("" : "+r"(hidden));                                                   \
		hidden &(sizeof(array) / sizeof((array)[0]) - 1);                                  \
	})]

static __always_inline struct pt_regs *user_registers(void)
{
	return (struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

/* Newer kernels inline this helper, and not the one that returns the ids. */
static __always_inline __u32 current_tid(void)
{
	return bpf_get_current_task_btf()->pid;
}

static __always_inline __u32 current_tgid(void)
{
	return bpf_get_current_task_btf()->tgid;
}

static __always_inline void count_loss(enum loss_kind kind)
{
	ADD(state.lost[kind], 1);
}

/* User space gives the quotas back every second. */
static __always_inline bool take_quota(enum quota quota, __u32 limit)
{
	return state.quotas_used[quota] < limit && ADD(state.quotas_used[quota], 1) < limit;
}

static __always_inline struct cpu *this_cpu(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&cpus, &zero);
}

static __always_inline __u64 narrow(__u64 value, __u32 size, bool is_signed)
{
	__u32 unused_bits = (64 - 8 * size) & 63;

	value <<= unused_bits;
	return is_signed ? (__u64)((__s64)value >> unused_bits) : value >> unused_bits;
}

#define MAIN_STACK_ROOM (128 << 20) /* the kernel maps nothing nearer */

/* The end of the task's own stack, or 0 if SP is clearly not in it. */
static __always_inline __u64 rough_stack_top(struct task_struct *task, __u64 sp)
{
	/* The C library keeps a thread's control block just above its stack. */
	__u64 first = task->mm->start_stack, other = THREAD_POINTER(task);

	if (first - sp < MAIN_STACK_ROOM)
		return first;
	/* Not so for the thread that ran exec: below its block is any memory, such as fibers'. */
	return task->flags & PF_FORKNOEXEC && other - sp < MAIN_STACK_ROOM ? other : 0;
}

/* True while the kernel steps over a probed instruction: what happens then is our doing. */
static __always_inline bool in_probe_step(void)
{
	return bpf_get_current_task_btf()->utask->xol_vaddr;
}

/* ---- threads.bpf.c ---- */

int add_current_thread(void);
__u32 visible_id(__u64 pid_address);
/* Says that the current process is new, or has mapped code. */
int announce_code(struct process_entry *process);

static __always_inline struct thread *traced_thread(__u32 tid)
{
	struct thread *thread;

	if (!AT(state.thread_filter, tid) || !state.enabled)
		return NULL;
	thread = bpf_map_lookup_elem(&threads, &tid);
	return thread && thread->session == state.session ? thread : NULL;
}

static __always_inline struct process_entry *traced_process(__u32 tgid)
{
	return AT(state.process_filter, tgid) ? bpf_map_lookup_elem(&processes, &tgid) : NULL;
}

/* The current thread, which is traced from now on. */
static __always_inline struct thread *adopt_thread(void)
{
	__u32 tid = current_tid();
	struct thread *thread = traced_thread(tid);

	return thread || !state.enabled || add_current_thread() ? thread : traced_thread(tid);
}

/* Ids as user space sees them, in its pid namespace. */
static __always_inline __u32 visible_tid(struct task_struct *task)
{
	return settings.pid_namespace ? visible_id((__u64)BPF_CORE_READ(task, thread_pid))
				      : task->pid;
}

static __always_inline __u32 visible_pid(struct task_struct *task)
{
	return settings.pid_namespace ? visible_tid(task->group_leader) : task->tgid;
}

static __always_inline void identify(struct who *who, struct task_struct *task)
{
	who->pid = visible_pid(task);
	who->tid = visible_tid(task);
	who->stack = 0;
	who->irq = 0;
	who->policy = task->policy;
	who->priority = task->rt_priority;
	who->in_kernel = !!(task->flags & PF_KTHREAD);
	who->known = true;
#pragma unroll
	for (int i = 0; i < 4; i++) /* in words, which needs no helper */
		((__u32 *)who->comm)[i] = ((const volatile __u32 *)task->comm)[i];
}

static __always_inline void forget_episodes(struct thread *thread)
{
	for (int part = 0; part < PARTS; part++)
		thread->worst[part].ns = 0;
}

static __always_inline void log_event(struct thread *thread, enum event_kind kind, __u64 start,
				      __u64 ns, __u32 what, __u16 detail)
{
	AT(thread->events, ADD(thread->next_event, 1)) = (struct event){
		.start = start, .ns = ns, .what = what, .detail = detail, .kind = kind
	};
}

/* ---- standing.bpf.c ---- */

enum standing {
	ENCLOSING,
	ELSEWHERE,
	DEAD
};

/* Returns an enum standing. */
int judge_frame(struct thread *thread, int index, __u64 sp);
/* With no frame around SP: true if another fiber cannot be told from a large frame on this one. */
int may_be_in_a_call(struct thread *thread, __u64 sp);
__u64 stack_top(struct thread *thread, __u64 sp);
int learn_mapping(struct thread *thread, __u64 sp);

static __always_inline bool in_known_mapping(const struct thread *thread, __u64 address)
{
	return address - thread->mapping_start < thread->mapping_size;
}

__u64 goroutine_position(__u64 sp);

/* ---- frames.bpf.c, nodes.bpf.c, calls.bpf.c ---- */

enum outcome {
	ABANDONED,
	UNTIMED,
	UNTIMED_AUDITED
};

/* The innermost open frame around the code at SP, or -1. */
int find_frame(struct thread *thread, __u64 sp);
/* The same, after closing the frames that were left by a throw or a jump. */
int current_frame(struct thread *thread, __u64 sp);
/* Returns the new frame, or -1. */
int open_frame(struct thread *thread, int parent, __u32 callback, __u64 name, enum frame_kind kind);
int close_frame(struct thread *thread, int index);
int drop_frame(struct thread *thread, int index, enum outcome outcome);
int drop_all_frames(struct thread *thread);
/* The innermost open frame of this kind and callback (any, if NONE), or -1. */
int find_frame_of(struct thread *thread, enum frame_kind kind, __u32 callback);
int sink_past_holes(struct thread *thread);

static __always_inline void release_frame(struct thread *thread, struct frame *frame, int index)
{
	if (frame->flags & FRAME_ROOT) {
		thread->woke = false;
		thread->stall.ns = 0;
		thread->call_copy_budget = NONE;
		if (!(frame->flags & FRAME_SKIPPED))
			thread->last_root = frame->node;
	}
	frame->kind = FRAME_FREE;
	if (index + 1 != (int)thread->depth)
		return;
	ONCE(thread->depth) = index;
	if (index && AT(thread->frames, index - 1).kind == FRAME_FREE)
		sink_past_holes(thread);
}

/* The totals as of the returned time; read again if the thread lost the CPU in between. */
static __always_inline __u64 read_counters(struct thread *thread, struct counters *counters)
{
	__u64 now;

	*counters = thread->counters;
	now = bpf_ktime_get_ns();
	if (counters->switches == ONCE(thread->counters.switches) &&
	    counters->irq == ONCE(thread->counters.irq))
		return now;
	*counters = thread->counters;
	return bpf_ktime_get_ns();
}

__u32 find_node(__u32 parent, __u32 callback, __u64 name, __u32 pid);
int count_unfinished(__u32 node, enum outcome outcome);

/* ---- functions.bpf.c, scopes.bpf.c, audits.bpf.c: what a probe does ---- */

struct hit {
	__u64 args[SITE_ARGS];
	__u64 sp; /* as it was at the function's entry */
	__u64 ip;
	__u32 site;
};

int enter_function(struct thread *thread, const struct site *site, const struct hit *hit);
/* False if it closed no frame. */
int leave_function(struct thread *thread, const struct site *site, const struct hit *hit);
int begin_span(struct thread *thread, const struct site *site, const struct hit *hit);
int end_span(struct thread *thread, const struct site *site);
int start_scope(struct thread *thread, const struct hit *hit);
int end_scope(struct thread *thread, const struct hit *hit);
/* False if the call concerned no callback. */
int audit_call(struct thread *thread, const struct site *site, const struct hit *hit);
int check_watched(void);

/* ---- cycles.bpf.c, descriptors.bpf.c ---- */

/* True if the syscall is the wait between two cycles. */
int cycle_enter_syscall(struct thread *thread, __u32 number);
int cycle_leave_syscall(struct thread *thread, __u32 number, __s64 result);
int cycle_sleep(struct thread *thread);
int watch_wait(__u32 number, __s64 result);
__u32 syscall_detail(struct thread *thread, __u32 number);

static __always_inline bool was_interrupted(__s64 result)
{
	return result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK;
}

/* ---- histograms.bpf.c ---- */

/* Between these two, user space leaves the returned bank alone. */
static __always_inline __u32 begin_writing(void)
{
	ADD_IN_ORDER(AT(state.writers, bpf_get_smp_processor_id()).count, 1);
	return ONCE(state.bank) & 1;
}

static __always_inline void end_writing(void)
{
	ADD_IN_ORDER(AT(state.writers, bpf_get_smp_processor_id()).count, -1);
}

struct measure {
	__u64 ns, blocked_ns, bytes;
	bool counted, timed, blocked, failed;
};

int add_to_hist(struct fine_hist *hist, __u32 bank, __u64 value);
/* Nonzero if there was no room. */
int add_to_tally(const struct tally_key *key, const struct measure *measure, __u32 bank);

/* ---- rows.bpf.c, recorder.bpf.c, findings.bpf.c, stacks.bpf.c, ring.bpf.c ---- */

/* Returns the bytes that count for the node. */
__u64 count_rows(struct thread *thread, struct frame *frame, __u32 bank, __u64 ns);

int announce_thread(struct thread *thread, __u32 node);
int offer_call(struct thread *thread, __u32 node, enum verdict verdict,
	       const struct timing *timing);

/* Fills in the node, scope and stack of an event of the current thread; false if not audited. */
int place_finding(struct thread *thread, struct tally_key *key, __u64 sp);
int count_finding(const struct tally_key *key, const struct measure *measure);

/* The current task's stack, using one of THREAD's cursors and its budget. */
__u32 take_stack(struct thread *thread, int cursor_index);
__u32 take_stack_aside(void);

enum urgency {
	WHEN_CONVENIENT,
	AT_ONCE
};

/* Sends NOTE from the current thread. Nonzero if the ring is full. */
int send_note(struct note *note, enum urgency urgency);
/* At once, counting a failure as a loss. A launched process is held until user space has acted. */
int send_note_and_hold(struct note *note);

static __always_inline __u64 wake_flags(enum urgency urgency)
{
	return urgency == AT_ONCE || bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > RING_BYTES / 4
		       ? BPF_RB_FORCE_WAKEUP
		       : BPF_RB_NO_WAKEUP;
}

#endif
