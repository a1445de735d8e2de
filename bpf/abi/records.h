/* What goes through the ring: one struct for each kind of record. */
#ifndef BPF_ABI_RECORDS_H
#define BPF_ABI_RECORDS_H

#include "abi/activity.h"
#include "abi/counters.h"
#include "abi/graphs.h"
#include "abi/incidents.h"
#include "abi/processes.h"
#include "abi/sites.h"
#include "abi/stack_cache.h"
#include "abi/streams.h"
#include "abi/thread_names.h"

/* A row needs a struct NAME_record here, and an on_NAME in src/session/records.c to compile. */
#define EACH_RECORD(ROW)                                                                           \
	ROW(stack_block)                                                                           \
	ROW(stack_end)                                                                             \
	ROW(call)                                                                                  \
	ROW(delay)                                                                                 \
	ROW(trap_stall)                                                                            \
	ROW(open_call)                                                                             \
	ROW(instance)                                                                              \
	ROW(stage)                                                                                 \
	ROW(scope_period)                                                                          \
	ROW(thread)                                                                                \
	ROW(thread_name)                                                                           \
	ROW(activity)                                                                              \
	ROW(absence)                                                                               \
	ROW(thread_sample)                                                                         \
	ROW(finding)                                                                               \
	ROW(incident)                                                                              \
	ROW(graph_run)                                                                             \
	ROW(activation)                                                                            \
	ROW(remap)                                                                                 \
	ROW(late_exec)                                                                             \
	ROW(pulse_message)                                                                         \
	ROW(pcm)                                                                                   \
	ROW(mark)                                                                                  \
	ROW(code)                                                                                  \
	ROW(main_exit)                                                                             \
	ROW(wait)                                                                                  \
	ROW(arguments)                                                                             \
	ROW(sighting)                                                                              \
	ROW(caller)

#define RECORD_TYPE(name) RECORD_##name
#define RECORD_ENUMERATOR(name) RECORD_TYPE(name),

enum record_type {
	EACH_RECORD(RECORD_ENUMERATOR)
};

/* The start of every record. */
struct record_header {
	__u32 type;
	__u32 stop; /* its thread waits for us: the slot in struct holds, plus one */
	__u32 pid, tid;
	__u64 at;
};

/* A piece of a new stack. For speed, its header has only the type. */
struct stack_block_record {
	struct record_header header;
	__u32 copy_id, count; /* of blocks */
	__u64 address;
	__u64 words[];
};

#define REGISTER_WORDS 34 /* enough for any architecture's user registers */

/* All blocks of this copy have been sent. */
struct stack_end_record {
	struct record_header header;
	__u32 copy_id, tgid, epoch;
	__u32 resumed_step; /* the words before it were recognised, and not sent; 0 for none */
	__u32 partial;	    /* it hopped, or ran out of time */
	__u32 of_bystander; /* taken in case it is needed, so that its loss is none of the report's
			     */
	__u64 sp, ip, registers[REGISTER_WORDS];
};

enum irq_kind {
	IRQ_DEVICE = 1 << 24,
	IRQ_SOFT = 2 << 24,
	IRQ_VECTOR = 3 << 24
};
#define IRQ_NUMBER_MASK 0xffffff

struct who {
	__u32 pid, tid, stack;
	__u32 irq; /* a waker that was an interrupt */
	__u8 policy, priority, in_kernel, known;
	char comm[16];
};

/* One stretch of time that a thread lost. */
struct episode {
	__u64 start, ns;
	__u32 what, stack; /* what: the syscall + 1, the interrupt, or 1 for a major fault */
	__u16 detail;
	__u8 part, throttled;
	struct who culprit;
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

enum call_kind {
	CALL_SLOW,
	CALL_LATE,
	CALL_GAP,
	CALL_STRETCH /* a slow stretch of a stage's own time */
};

struct timing {
	__u64 start, ns, deadline, parts[PARTS];
	__u64 gap_start, gap_ns;
	__u32 cause, minor_faults, major_faults;
	__u32 tracer; /* how much of the parts was our doing; narrow for want of BPF stack */
};

/* How we took a thread's time. */
enum tracer_cause {
	TRACER_WORK,
	TRACER_TRAP, /* it slept in a probe's trap */
	TRACER_LOCK, /* it waited for a lock that we held */
	TRACER_CORE,
	TRACER_HOLD, /* it waited for its probes */
};

/* A call or gap that is among the worst so far, with its thread's latest events. */
struct call_record {
	struct record_header header;
	__u32 node, cpu, kind, next_event;
	__u32 tracer_cause; /* of most of the timing's tracer */
	__u32 thread;	    /* the kernel's own id */
	struct who self;
	struct timing timing;
	struct episode episode;
	struct event events[MAX_EVENTS];
};

/* We have delayed a call notably. By enum node_hist: what was counted, and our part of that. */
struct delay_record {
	struct record_header header;
	__u64 measured[HIST_UNBROKEN], ours[HIST_UNBROKEN];
	__u32 node, made_late;
};

/* A thread has slept in a probe's trap for longer than it can afford. */
struct trap_stall_record {
	struct record_header header;
	__u64 ns;
};

/* A call that its process's end cut short. */
struct open_call_record {
	struct record_header header;
	__u64 age_ns;
	__u64 return_slot, return_address; /* it is over if the one no longer holds the other */
	__u32 node;			   /* NONE for a call that is not counted */
	__u32 stack;
	__u32 syscall; /* plus one; 0 for none */
	__u16 detail, callback;
	__u8 may_leave_unseen, has_return_site;
	__u8 sleeps_for_others; /* an element's sleep here is for input, for room or for a device */
};

#define MAX_OPEN_CALLS 4096

/* What list_open_calls found, outside the ring. The count includes those that did not fit. */
struct open_calls {
	__u32 count;
	struct open_call_record list[MAX_OPEN_CALLS];
};

/* An instance has got a node. */
struct instance_record {
	struct record_header header;
	__u64 instance;
	__u32 callback;
	char text[128]; /* a scope's name, in case the process is gone before user space can look */
};

/* A stage has been called for the first time, whether or not calls are being measured. */
struct stage_record {
	struct record_header header;
	__u64 instance;
	__u32 callback, traits;
	char name[STAGE_NAME_SIZE];
};

/* The program has declared the period of a scope. */
struct scope_period_record {
	struct record_header header;
	__u64 instance, period;
};

/* A thread has run a root other than its last. */
struct thread_record {
	struct record_header header;
	__u32 node;
	struct who who;
};

/* A name has taken a spare callback. */
struct thread_name_record {
	struct record_header header;
	struct thread_name name;
	struct name_owner owner;
};

/* What a thread of a traced process has done since its last such record. */
struct activity_record {
	struct record_header header;
	struct activity_counts counts;
	struct who who;
};

struct absence_record {
	struct record_header header;
	struct absence absence;
	__u32 thread; /* the kernel's id */
	struct who who;
};

/* Where a thread of a traced process was running, in a call or not. */
struct thread_sample_record {
	struct record_header header;
	__u64 address;
};

/* For --events. */
struct finding_record {
	struct record_header header;
	struct tally_key key;
	__u64 ns;
};

struct incident_facts {
	__u64 start, end, lost;
	__u64 limit, period; /* in nanoseconds */
	__u32 cpu;
	__u8 type, signal, policy, priority; /* the last two are those that were lost */
	struct who by;
	char group[44]; /* the cgroup's name, or a timer's handler */
	__u8 of_bystander;
};

/* Its header names the thread that it happened to. */
struct incident_record {
	struct record_header header;
	struct incident_facts incident;
};

enum run_event {
	RUN_SIGNALLED, /* the header's thread, or an interrupt there, woke WHO at HOME */
	RUN_ENDED,
	RUN_EXITED,
	RUN_READ_ACTIVATIONS, /* the records of one reading have been sent */
};

/* The times are of the header's thread, or 0 if that is of no graph. */
struct graph_run_record {
	struct record_header header;
	__u64 signal, start; /* after a reading, START is the earliest that it can tell of */
	__u64 home, stolen;
	__u32 server; /* its pid */
	__u32 thread; /* the kernel's own id */
	__u8 event, is_server, wakes_server;
	struct who who;
};

/* A PipeWire node's times have changed. The header has only the server's pid. */
struct activation_record {
	struct record_header header;
	__u32 index;
	struct activation_times times;
	struct activation_ids ids;
};

/* The server that its header names has mapped shared memory, or unmapped SIZE bytes. */
struct remap_record {
	struct record_header header;
	__u64 start, size;
};

/* A process that is no longer new has become another program, which may be a server. */
struct late_exec_record {
	struct record_header header;
};

/* Its header names the server. */
struct pulse_message_record {
	struct record_header header;
	__u64 socket; /* its inode */
	__u32 descriptor;
	__u32 client; /* its pid; 0 over a network, or outside our namespace */
	__u32 command, stream;
	__u32 thread; /* the kernel's own id of the server's */
};

/* A card's stream has changed its state, or its owner has gone on to another period. */
struct pcm_record {
	struct record_header header;
	struct pcm_facts pcm;
	__u64 cpu_ns; /* of this thread, since the last record */
	__u32 thread; /* the kernel's own id */
	struct who who;
};

struct mark_record {
	struct record_header header;
	__u32 site;
};

/* A process is new, has run exec, or has mapped code. */
struct code_record {
	struct record_header header;
	__u32 tgid, serial, generation;
	__u32 needs_no_probes; /* forked by a process that has none */
};

/* A main thread has exited, and its process lives on. */
struct main_exit_record {
	struct record_header header;
};

/* A thread of a watched process has returned from a syscall that can wait. */
struct wait_record {
	struct record_header header;
	struct wait_key wait;
	__u64 sleeps, cpu_ns; /* its totals so far */
	__u32 waker;	      /* the thread of its process that last woke it, or 0 */
	__u32 stack;
};

/* A hit of ROLE_WATCH_ARGS. */
struct arguments_record {
	struct record_header header;
	__u64 args[SITE_ARGS];
	__u32 site;
};

/* A hit of ROLE_WATCH_STACK. */
struct sighting_record {
	struct record_header header;
	__u64 argument; /* the site's first */
	__u32 site, stack;
};

/* A callback was called from a place that is not probed. */
struct caller_record {
	struct record_header header;
	__u64 return_address;
	__u32 callback;
};

#endif
