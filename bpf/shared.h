/* The types that the BPF programs share with user space. Times are CLOCK_MONOTONIC nanoseconds. */
#ifndef BPF_SHARED_H
#define BPF_SHARED_H

/* Powers of two: indexes are masked for the verifier. */
#define MAX_PROCESSES 1024
#define MAX_THREADS 512
#define MAX_FRAMES 32
#define NEAR_PATHS 64
#define MAX_CALLBACKS 1024
#define MAX_SCHEMES 4
#define MAX_NODES 2048
#define MAX_SITES 16384
#define MAX_CHUNKS 8192	 /* for each bank */
#define MAX_TALLIES 8192 /* for each bank */
#define MAX_STEPS 262144
#define MAX_EVENTS 128
#define MAX_RANKED 1024
#define RING_BYTES (4 << 20)
#define THREAD_FILTER_SIZE 8192
#define PROCESS_FILTER_SIZE 1024
#define UNPROBED_PAGES 32
#define WRITER_COUNTERS 256
#define TICKET_WINDOW 65536

#define NONE 0xffffffffU
#define SCOPE_CALLBACK_ID 0xffff /* stands for all of OBS's scopes */
/* While user space times the programs on a thread of its own. */
#define OWN_CALLBACK_ID 0xfffe
#define OWN_NODE (MAX_NODES - 1)
#define OWN_SERIAL NONE
#define REGISTER_WORDS 34 /* enough for any architecture's user registers */
#define SITE_ARGS 3
#define BREAKPOINTS 4
#define WAITS_PER_WATCH 256

/* ---- histograms ---- */

#define SUB_BUCKET_BITS 6
#define CHUNK_BUCKETS (1 << SUB_BUCKET_BITS)
#define LARGEST_BIT 47 /* 78 hours; longer values share the last bucket */
#define OCTAVES (LARGEST_BIT - SUB_BUCKET_BITS + 2)
#define LOG2_ROWS (LARGEST_BIT + 2)

/* One power of two in equal buckets. The first octave holds 0 to 63, exactly. */
struct chunk {
	__u32 counts[CHUNK_BUCKETS];
};

struct extremes {
	__u64 inverted_min, max, sum; /* inverted, so that zeroed memory is an empty histogram */
};

struct fine_hist {
	struct extremes extremes;
	__u32 spilled;	       /* values for which no chunk was left */
	__u32 chunks[OCTAVES]; /* index + 1 in the bank's pool */
};

enum node_hist {
	HIST_DURATION,
	HIST_ONCPU,
	HIST_OFFCPU,
	HIST_INTERVAL,
	HIST_WAKEUP,
	HIST_UNBROKEN, /* calls that never left the CPU: they are in none of the first three */
	NODE_HISTS
};

/* In the order of the model's causes. */
enum part {
	PART_WAKEUP,
	PART_CPU,
	PART_BLOCKED,
	PART_PREEMPTED,
	PART_FAULT,
	PART_IRQ,
	PARTS
};

/* Results go to one of two banks while user space empties the other. */
struct node_stats {
	struct fine_hist hists[NODE_HISTS];
	__u64 blocked_ns, bytes;
	__u32 abandoned, untimed, untimed_audited, gaps, migrations, late[PARTS];
	__u32 below_period, under_band, over_band, touched;
};

enum tally_type {
	TALLY_SYSCALL, /* what: the number, with COMPAT_SYSCALL */
	TALLY_FAULT,   /* what: 1 if major */
	TALLY_ALLOC,   /* what: the site */
	TALLY_LOCK,    /* likewise */
	TALLY_SAMPLE,
	TALLY_LEAF,   /* a sample of a call on time; value: the address; what: the process */
	TALLY_KEY,    /* what: NONE for the row of all that did not fit */
	TALLY_CLIENT, /* what: likewise, or a serial that tells apart clients of one address */
};

#define COMPAT_SYSCALL 0x8000

/* A syscall's detail: one of these, or DETAIL_FUTEX plus the operation. */
enum detail {
	DETAIL_NONE,
	DETAIL_FILE,
	DETAIL_DIRECTORY,
	DETAIL_PIPE,
	DETAIL_SOCKET,
	DETAIL_TERMINAL,
	DETAIL_SOUND,
	DETAIL_DEVICE,
	DETAIL_EVENTFD,
	DETAIL_TIMERFD,
	DETAIL_SIGNALFD,
	DETAIL_EPOLL,
	DETAIL_OTHER,
	DETAIL_FUTEX = 0x100,
};

struct tally_key {
	__u64 value;
	__u32 node, stack, what;
	__u16 detail;
	__u8 type, between;
};

struct tally {
	struct extremes extremes;
	__u64 blocked_ns, bytes;
	__u32 count, blocked, errors;
	__u32 rows[LOG2_ROWS]; /* 0, then one for each power of two */
};

/* ---- what user space sets up ---- */

struct settings {
	__u64 skip;
	__u32 pid_namespace; /* its inode, or 0 for the first one */
	__u8 audit_syscalls, audit_faults, audit_calls, whole_thread, events, full_samples;
	__u8 uretprobe, follow_children, sees_syscalls;
	__u8 has_cycles, has_watch, has_functions, has_scopes;
	__u8 has_extras; /* spans, marks, watches or values: all that is not a bare function */
};

#define SYSCALL_NUMBERS 512
enum syscall_class {
	SYSCALL_WAITS = 1,
	SYSCALL_HAS_DESCRIPTOR = 2
};

/* The cookies of the three perf events around a page fault. */
enum {
	FAULT_BEGINS,
	FAULT_WAS_MINOR,
	FAULT_WAS_MAJOR
};

enum role {
	ROLE_NONE,
	ROLE_ENTER,
	ROLE_RETURN,
	ROLE_LANDING,
	ROLE_BEGIN,
	ROLE_END,
	ROLE_SCOPE_START,
	ROLE_SCOPE_END,
	ROLE_ALLOC,
	ROLE_LOCK,
	ROLE_SCOPE_PERIOD, /* this and the rest need no frame */
	ROLE_MARK,
	ROLE_WATCH_ARGS,
	ROLE_WATCH_STACK,
};

enum site_flag {
	SITE_REENTERED = 1,
	SITE_ALSO_RETURNS = 2, /* the entry is a ret */
	SITE_GO = 4,
	SITE_HAS_ARGS = 8,
	SITE_ALSO_ENDS = 16,  /* a span from one call to the next of the same function */
	SITE_MAY_JUMP = 32,   /* an audited function that can jump to another */
	SITE_JUMPS_BACK = 64, /* no entry, but a jump to the start of an audited function */
};

enum {
	IN_NOTHING,
	IN_REGISTER,
	IN_MEMORY,
	IN_CONSTANT
};

struct site_arg {
	__s64 value;
	__u16 register_offset;
	__u8 place, size, is_signed;
};

/* A probe's cookie is its site's index, below the generation of the process it was made for. */
struct site {
	struct site_arg args[SITE_ARGS];
	__u64 idle_hits; /* those that concerned no open call */
	__s32 sp_delta;
	__u32 distance; /* from the function's start or the return address */
	__u32 function_size;
	__u16 callback;
	__u8 role, flags;
};

enum callback_flag {
	CALLS_TAIL_JUMP = 1,
	CALLS_LEAVE_UNSEEN = 2,
	CALLS_REPORT_CALLERS = 4,
	CALLS_NEED_LANDING = 8, /* the probes on its ret instructions are off */
	CALLS_HAVE_KEY = 16,
	CALLS_HAVE_CLIENT = 32,
	CALLS_HAVE_BYTES = 64,
	CALLS_HAVE_VALUES = CALLS_HAVE_KEY | CALLS_HAVE_CLIENT | CALLS_HAVE_BYTES,
	CALLS_RETURN_BYTES = 128,
};

struct value_type {
	__u8 size, is_signed;
};

enum {
	VALUE_KEY,
	VALUE_CLIENT,
	VALUE_BYTES
};

struct callback_setup {
	__u64 period, deadline;
	__u32 flags;
	struct value_type types[SITE_ARGS];
	__u8 scheme; /* index + 1 */
};

#define SCHEME_KEYS 16
enum {
	KEYS_PAYLOAD,
	KEYS_CLOSING,
	KEYS_TRAILING,
	KEY_LISTS
};

struct scheme {
	__u32 counts[KEY_LISTS], keys[KEY_LISTS][SCHEME_KEYS];
};

struct wait_key {
	__u64 object, sp;
	__u32 syscall, operation;
};

enum calling {
	CALLING_NONE,
	CALLING_CYCLES,
	CALLING_BLOCKING_CYCLES,
	CALLING_BURSTS
};

struct choice {
	struct wait_key wait;
	__u32 callback, calling;
};

struct process_entry {
	__u32 pid, generation; /* an exec starts a new generation */
	__u32 hold_on_return;  /* newly forked */
};

struct caller_key {
	__u64 return_address;
	__u32 tgid;
	__u16 generation, callback;
};

/* ---- stacks ---- */

#define BLOCK_BYTES 512
#define BLOCK_WORDS (BLOCK_BYTES / 8)
#define STACK_LIMIT (512 << 10)

/* A stack is 0 if unknown, the id that user space gave it, or the ticket of a copy. */
#define STACK_TICKET 0x80000000U

enum step_flag {
	STEP_IN_REGISTER = 1,
	STEP_RELATIVE = 2,
	STEP_LAST = 4
};

/* Read a word; on the expected value go to the next step, on any other look for a branch. */
struct step {
	__u64 expected; /* STEP_LAST: the stack's id */
	__u64 other;	/* the value of its first branch, which so needs no look-up */
	__u32 offset;
	__u32 flags : 8, other_step : 24; /* 0 for no branch: nothing leads to the first step */
};

/* A first step has STACK_TICKET and the epoch as its step, the tgid, and the instruction. */
struct branch_key {
	__u64 value;
	__u32 step, tgid;
};

/* ---- threads ---- */

enum irq_kind {
	IRQ_DEVICE = 1 << 24,
	IRQ_SOFT = 2 << 24,
	IRQ_VECTOR = 3 << 24
};
#define IRQ_NUMBER_MASK 0xffffff
#define SHORT_IRQ_NS 20000 /* counted, but not worth a place on the timeline */

struct who {
	__u32 pid, tid, stack;
	__u32 irq; /* a waker that was an interrupt */
	__u8 policy, priority, in_kernel, known;
	char comm[16];
};

/* A thread's totals. Each has one writer, so an interrupt cannot tear an update. */
struct counters {
	__u64 blocked, preempted, fault, irq, offcpu;
	__u32 switches, sleeps, moves, minor_faults, major_faults, unused;
};

struct episode {
	__u64 start, ns;
	__u32 what, stack; /* what: the syscall + 1, the interrupt, or 1 for a major fault */
	__u16 detail;
	__u8 part, throttled;
	struct who culprit;
};

struct wake {
	struct counters counters; /* once it ran */
	struct episode delay;
};

enum event_kind {
	EVENT_CALL = 1,
	EVENT_SYSCALL,
	EVENT_BLOCKED,
	EVENT_PREEMPTED,
	EVENT_WAKEUP,
	EVENT_FAULT,
	EVENT_IRQ,
	EVENT_SAMPLE, /* ns: the address; what: the stack, if it was taken */
};

struct event {
	__u64 start, ns;
	__u32 what;
	__u16 detail, kind;
};

enum frame_kind {
	FRAME_FREE,
	FRAME_FUNCTION,
	FRAME_SPAN,
	FRAME_CYCLE,
	FRAME_SCOPE
};

enum frame_flag {
	FRAME_ROOT = 1,
	FRAME_SKIPPED = 2,
	FRAME_AFTER_WAKE = 4,
	FRAME_COVERED = 8, /* its caller's return site is probed */
	FRAME_MAY_LEAVE_UNSEEN = 16,
	FRAME_HAS_VALUES = 32,
};

struct frame {
	struct counters counters;
	__u64 start, interval;
	__u64 sp, return_address;
	__u64 owner; /* the goroutine, or a scope's name */
	__u64 values[SITE_ARGS];
	__u32 node;
	__u16 callback;
	__u8 kind, flags;
};

/* Where a stack is being read. */
struct cursor {
	__u64 block[BLOCK_WORDS];
	__u64 block_address, sp, address, end, fingerprint;
	__u64 code_start, code_size, libraries_start;
	__u32 step, result, ticket, blocks;
};

struct open_syscall {
	struct tally_key key;
	__u64 start, blocked_before;
	__u32 sleeps_before;
	__u8 active, audited, ends_call_if_it_sleeps, ended_call;
};

struct known_file {
	__u64 file, operations;
	__u32 kind;
};

/* The latest allocation or lock call. */
struct audited_call {
	struct tally_key key;
	__u64 sp, return_address, function;
	__u32 function_size;
	__u8 may_jump, contended;
};

/* Something that takes time from a call and may itself be interrupted. */
struct interruption {
	__u64 start, excluded_before, offcpu_before;
	__u32 what, sleeps_before;
};

struct node_key {
	__u64 name;
	__u32 parent, owner;   /* the process of a scope; in paths, the thread's serial */
	__u32 callback, taken; /* taken: only in a near_path */
};

/* A node as one thread reaches it. */
struct node_path {
	__u64 last_start;
	__u32 node;
};

/* The first path to want one of a thread's slots keeps it, and spares each call a hash look-up. */
struct near_path {
	struct node_key key;
	struct node_path path;
};

/* A return site that was probed as of state.cover_serial, which counts from 1. */
struct near_cover {
	__u64 return_address;
	__u32 callback, serial;
};

struct thread {
	__u32 pid, tid; /* as user space sees them */
	__u32 tgid, generation, serial, session, choice_serial;
	__u32 depth; /* no frame at or above it is open */
	__u32 last_root, cpu, moves_at_last_call, next_event;
	__u32 ends_to_ignore, scopes_too_deep;
	__u32 call_copy_budget, copy_budget;
	__u8 woke, asleep, slept_willingly, announcements, wait_interrupted, cycle_open;
	__u8 stall_wants_stack, woken_throttled;
	__u8 mapping_is_guarded;
	__u64 mapping_start, mapping_size; /* that of the latest function's frame */
	__u32 cycle_frame, breakpoint_site;
	__u64 budget_refilled_at, stack_low, stack_top, first_stack_top, exited_at;
	__u64 off_since, woken_at, call_start, call_deadline, period;
	__u64 last_late_end, last_late_ns, mismatch_sp;
	struct counters counters;
	struct counters at_close; /* here for want of BPF stack */
	struct choice choice;
	struct open_syscall syscall;
	struct known_file last_file;
	struct interruption fault, irqs[2];
	struct audited_call allocation, lock;
	struct episode off, stall; /* the present wait; the longest between calls */
	struct who waker;
	struct wake wake, call_wake;
	struct episode worst[PARTS]; /* of the present call */
	struct frame frames[MAX_FRAMES];
	struct near_path paths[NEAR_PATHS];
	struct near_cover covers[NEAR_PATHS];
	struct cursor cursors[2]; /* the second is for interrupts and wakers */
	struct event events[MAX_EVENTS];
};

struct node_entry {
	__u64 name, alias; /* of a scope; an alias is the name given only at its end */
	__u64 period, deadline, calls_skipped, first_start, last_start;
	__u32 parent, callback, pid;
	__u32 ready;
};

/* ---- what goes through the ring ---- */

enum record_type {
	RECORD_STACK_BLOCK,
	RECORD_STACK_END,
	RECORD_CALL,
	RECORD_SCOPE,
	RECORD_THREAD,
	/* The rest are a struct note. */
	RECORD_FINDING,	     /* key; values: the duration */
	RECORD_MARK,	     /* id: the site */
	RECORD_CODE,	     /* values: the tgid, the generation */
	RECORD_PROCESS_EXIT, /* values: the tgid */
	RECORD_MAIN_EXIT,    /* of the main thread alone */
	RECORD_WAIT,	     /* values: the object, sp, syscall and operation, sleeps, CPU time */
	RECORD_ARGUMENTS,    /* id: the site; values: the arguments */
	RECORD_STACK_SEEN,   /* id: the site */
	RECORD_CALLER,	     /* id: the callback; values: the return address */
	RECORD_SCOPE_PERIOD, /* values: the name, the period */
	RECORD_UNWATCHED,
};

struct note {
	__u32 type, pid, tid;
	__u16 id, held; /* held: its slot in state.held, plus one */
	__u64 at;
	struct tally_key key;
	__u64 values[5];
};

struct stack_block_record {
	__u32 type, ticket;
	__u64 address;
	__u64 words[BLOCK_WORDS];
};

struct stack_end_record {
	__u32 type, ticket, pid, tgid, epoch;
	__u64 sp, ip, registers[REGISTER_WORDS];
};

enum verdict {
	CALL_SLOW,
	CALL_LATE,
	CALL_GAP
};

struct timing {
	__u64 start, ns, deadline, parts[PARTS];
	__u64 gap_start, gap_ns;
	__u32 cause, minor_faults, major_faults;
};

struct call_record {
	__u32 type, node, cpu, verdict, next_event;
	struct who self;
	struct timing timing;
	struct episode episode;
	struct event events[MAX_EVENTS];
};

struct scope_record {
	__u32 type, pid;
	__u64 name;
	char text[128]; /* in case the process is gone before user space can look */
};

struct thread_record {
	__u32 type, node;
	struct who who;
};

/* ---- shared memory ---- */

enum loss_kind {
	LOST_THREADS,
	LOST_NODES,
	LOST_DEPTH,
	LOST_FINDINGS,
	LOST_SAMPLES,
	LOST_CLIENTS,
	LOST_LATE_DETAILS,
	LOST_MARKS,
	LOST_PROCESSES,
	LOST_UNAUDITED_CALLS,
	LOST_STACKS, /* this and the rest are counted by user space */
	LOST_PRECISION,
	LOST_PROBES,
	LOST_SYSCALLS,
	LOSS_KINDS,
};

enum quota {
	QUOTA_EVENTS,
	QUOTA_MARKS,
	QUOTA_SIGHTINGS,
	QUOTA_FOREIGN_STACKS,
	QUOTAS
};

/* The largest durations so far, so that only a call that belongs among them is sent. */
struct ranking {
	__u64 floor;
	__u32 size, used, lowest;
	__u64 values[MAX_RANKED];
};

struct state {
	__u32 enabled, session, bank, choice_serial, watching, holding, handed_over;
	__u32 cover_serial; /* changes once a caller may no longer be probed */
	__u64 enabled_at;
	__u8 syscall_classes[SYSCALL_NUMBERS];
	__u8 process_filter[PROCESS_FILTER_SIZE]; /* by tgid: maybe traced */
	__u32 thread_filter[THREAD_FILTER_SIZE];  /* by tid: how many traced threads share it */
	__u32 epochs[PROCESS_FILTER_SIZE];	  /* by tgid: changes when code is mapped */
	__u32 held[MAX_PROCESSES], next_held;	  /* processes that we stopped, or 0 */
	__u64 unprobed_pages[UNPROBED_PAGES], page_mask, next_unprobed;
	__u32 waits_seen[THREAD_FILTER_SIZE];
	__u32 idle_audits[THREAD_FILTER_SIZE]; /* by tid: audited calls outside any callback */
	__u32 idle_breakpoint_hits;
	struct {
		__u64 address;
		__u32 site;
	} breakpoints[BREAKPOINTS];
	__u32 node_count, chunks_used[2], rows_used[2], next_ticket, next_serial;
	__u32 thread_changes, quotas_used[QUOTAS];
	__u64 lost[LOSS_KINDS], marks, events_withheld, early_unmatched_end;
	__u64 unpaired_syscalls; /* of which a traced thread showed only the entry or the exit */
	struct ranking late, slow;
	struct scheme schemes[MAX_SCHEMES];
	struct callback_setup callbacks[MAX_CALLBACKS];
	struct node_entry nodes[MAX_NODES];
	struct {
		__u32 count, padding[15];
	} writers[WRITER_COUNTERS]; /* by CPU: programs that are writing to a bank */
};

/* What the task iterator writes for each thread. */
struct id_pair {
	__u32 visible, global;
};

#endif
