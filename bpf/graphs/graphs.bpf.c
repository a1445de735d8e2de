/*
 * User space names the servers. A thread joins a server's graph when one of that graph's threads
 * wakes it from the wait that such threads use, so a new client is followed from its first cycle.
 */
#include "graphs/graphs.h"

#include "sched/incidents.h"
#include "sched/log.h"
#include "stacks/stacks.h"

#define OVERDUE_MARGIN_NS 300000
#define STACKS_PER_SECOND 60
#define SETTLING_NS 50000000 /* user space judges a glitch a few cycles after it */
#define READINGS_APART_NS 2000000
#define RECENT_CYCLE_NS 1000000000
#define LONG_TURN_NS 500000
#define BRIEF_TURN_NS 100000
#define NEW_PROCESS_NS 1000000000 /* user space looks at a new one for longer than this */

/* A run lasts from a wake-up at home to the next sleep there. */
struct graph_thread {
	__u32 server; /* its tgid */
	__u8 is_server, is_in_run, has_core, slept, usually_sleeps;
	__u64 home, signal, start, usual, slept_at;
	__u64 read_at;	     /* a server's: when it last read the activations, or got its core */
	__u64 steal, stolen; /* its core's count when it got that; what this run has lost */
};

MAP(graph_servers, HASH, __u32, struct server_entry, MAX_SERVERS, BPF_F_NO_PREALLOC);
MAP(graph_threads, HASH, __u32, struct graph_thread, MAX_GRAPH_THREADS, 0);

static struct quota stacks;
static __u64 last_overdue;
__u8 member_filter[THREAD_FILTER_SIZE] = { 0 }, daemon_filter[THREAD_FILTER_SIZE] = { 0 };

static __always_inline struct graph_thread *thread_by_id(__u32 tid)
{
	return may_be_of_graph(tid) ? bpf_map_lookup_elem(&graph_threads, &tid) : NULL;
}

static __always_inline struct server_entry *server_by_id(__u32 tgid)
{
	return bpf_map_lookup_elem(&graph_servers, &tgid);
}

/* Not inlined, since its callers have no stack to spare. */
GLOBAL int add_graph_thread(__u32 tid, __u32 server, __u64 home)
{
	struct graph_thread fresh = { .server = server, .home = home, .is_server = !home };

	if (bpf_map_update_elem(&graph_threads, &tid, &fresh, BPF_NOEXIST))
		count_loss(LOST_GRAPH_MEMBERS);
	AT(member_filter, tid) = true;
	return 0;
}

static __always_inline struct graph_thread *adopt(__u32 tid, __u32 server, __u64 home)
{
	add_graph_thread(tid, server, home);
	return thread_by_id(tid);
}

static __always_inline bool is_overdue(const struct graph_thread *thread, __u64 now)
{
	return thread->is_in_run && now - thread->signal > 2 * thread->usual + OVERDUE_MARGIN_NS;
}

static __always_inline void add_stack(struct cpu *cpu)
{
	if (!latest_entry(cpu)->who.stack && take_quota(&stacks, STACKS_PER_SECOND))
		latest_entry(cpu)->who.stack = take_stack_aside();
}

static __always_inline __u64 steal_here(void)
{
	struct rq *queue = run_queue_of(bpf_get_current_task_btf());

	if (!bpf_core_field_exists(queue->prev_steal_time) || !queue)
		return 0;
	return bpf_core_field_exists(queue->prev_steal_time_rq) ? queue->prev_steal_time_rq
								: queue->prev_steal_time;
}

/* There is one for every run, so it does without RESERVE's look at the ids and the clock. */
static __always_inline struct graph_run_record *
begin_record(struct graph_thread *thread, __u32 server, enum run_event event, __u64 now)
{
	struct graph_run_record *record = bpf_ringbuf_reserve(&ring, sizeof(*record), 0);
	__u64 ids;

	if (!record) {
		count_loss(LOST_GRAPH_EVENTS);
		return NULL;
	}
	ids = visible_ids(bpf_get_current_task_btf());
	record->header = (struct record_header){ RECORD_TYPE(graph_run), .pid = ids >> 32,
						 .tid = ids, .at = now };
	record->server = server;
	record->event = event;
	record->is_server = thread && thread->is_server;
	record->start = thread ? thread->start : 0;
	record->signal = thread ? thread->signal : 0;
	record->thread = current_tid();
	return record;
}

/* It changes with each run of the node, and each cycle that it drives. 0 if it has had neither. */
static __always_inline __u64 read_version(const struct server_entry *server, const char *address,
					  struct activation_times *times)
{
	__u64 due = 0;

	if (!address || bpf_probe_read_user(times, sizeof(*times), address + ACTIVATION_TIMES))
		return 0;
	/* The older versions stamp a driver's times as its cycle begins. */
	if (server->names_drivers)
		bpf_probe_read_user(&due, sizeof(due),
				    address + ACTIVATION_IDS +
					    offsetof(struct activation_ids, due));
	return times->signal + times->awake + times->finish + due;
}

/* The older versions wake the daemon after every node, and to read all each time is quadratic. */
GLOBAL int has_driver_changed(struct server_entry *server)
{
	for (int i = 0; server && i < KNOWN_DRIVERS; i++) {
		__u32 index = server->drivers[i] - 1;
		struct activation_times times;
		__u64 version =
			server->drivers[i]
				? read_version(server, (const char *)AT(server->activations, index),
					       &times)
				: 0;

		if (version && version != AT(server->last, index))
			return true;
	}
	return false;
}

static __always_inline void note_driver(struct server_entry *server, __u32 index)
{
	for (int i = 0; i < KNOWN_DRIVERS; i++)
		if (server->drivers[i] == index + 1)
			return;
	AT(server->drivers, server->next_driver++) = index + 1;
}

GLOBAL int read_activation(struct server_entry *server, __u32 index)
{
	const char *address = server ? (const char *)AT(server->activations, index) : NULL;
	struct activation_record *record;
	struct activation_times times;
	struct activation_ids ids;
	__u64 version;

	if (!server)
		return 0;
	version = read_version(server, address, &times);
	if (!version || version == AT(server->last, index) ||
	    bpf_probe_read_user(&ids, sizeof(ids), address + ACTIVATION_IDS))
		return 0;
	record = bpf_ringbuf_reserve(&ring, sizeof(*record), 0);
	if (!record) {
		count_loss(LOST_GRAPH_EVENTS);
		return 0;
	}
	AT(server->last, index) = version;
	if (ids.driver)
		server->names_drivers = true;
	record->header = (struct record_header){ RECORD_TYPE(activation), .pid = server->pid };
	record->index = index;
	record->times = times;
	record->ids = ids;
	if (record->ids.due + RECENT_CYCLE_NS > server->read_at)
		note_driver(server, index);
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return 0;
}

static long read_next_activation(__u32 index, struct server_entry **server)
{
	read_activation(*server, index);
	return 0;
}

/* Only the server's own thread can read its memory. */
static __always_inline void read_activations(struct graph_thread *thread,
					     struct server_entry *server, __u64 now)
{
	struct graph_run_record *record;

	if (!server || !server->activation_count)
		return;
	if (now - server->read_at < READINGS_APART_NS && !has_driver_changed(server)) {
		thread->read_at = now;
		return;
	}
	server->read_at = now;
	bpf_loop(server->activation_count, read_next_activation, &server, 0);
	record = begin_record(thread, server->pid, RUN_READ_ACTIVATIONS, bpf_ktime_get_ns());
	if (record) {
		record->start = thread->read_at;
		submit(&record->header, WHEN_CONVENIENT);
	}
	thread->read_at = now;
}

/* The older daemons take such a turn after every node, and it explains nothing. */
static __always_inline bool only_passed_on(const struct graph_thread *thread,
					   const struct server_entry *server, __u64 now)
{
	return thread->is_server && server->activation_count && server->read_at < thread->signal &&
	       now - thread->signal < BRIEF_TURN_NS;
}

static __always_inline void end_graph_run(struct graph_thread *thread, struct server_entry *server,
					  enum run_event event, __u64 now)
{
	struct graph_run_record *record;
	__u64 step = thread->usual / 16 + 1;

	if (is_overdue(thread, now))
		last_overdue = now;
	/* This follows the median. */
	if (!thread->usual)
		thread->usual = now - thread->signal;
	thread->usual += now - thread->signal > thread->usual ? step : -step;
	thread->usually_sleeps = thread->slept;
	thread->is_in_run = false;
	if (!server || (event == RUN_ENDED && only_passed_on(thread, server, now)))
		return;
	record = begin_record(thread, server->pid, event, now);
	if (!record)
		return;
	record->stolen = thread->stolen;
	identify_sender(&record->who, &record->header);
	submit(&record->header,
	       thread->is_server && now - last_overdue < SETTLING_NS && log_turns_fast(now)
		       ? AT_ONCE
		       : WHEN_CONVENIENT);
}

static __always_inline void begin_graph_run(struct graph_thread *thread, __u64 now)
{
	thread->signal = now;
	thread->start = thread->stolen = 0;
	thread->slept = false;
	thread->is_in_run = true;
}

/* It runs, though no switch to it was seen: it was woken before it had left its core. */
static __always_inline void ensure_start(struct graph_thread *thread)
{
	if (!thread->start)
		thread->start = thread->read_at = thread->signal;
}

/* A JACK server sleeps in many ways between cycles, and so is at home in any. */
static __always_inline bool is_at_home(const struct graph_thread *thread, __u64 home)
{
	return thread->home ? thread->home == home : true;
}

GLOBAL int graph_switch_out(struct cpu *cpu, __u32 state, __u64 now)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct graph_thread *thread = thread_by_id(task->pid);
	__u64 home = state & TASK_INTERRUPTIBLE ? possible_home(task) : 0;
	struct server_entry *server;

	if (!thread && home == EPOLL_HOME) {
		server = server_by_id(task->tgid);
		thread = server && server->home == HOME_EPOLL ? adopt(task->pid, task->tgid, 0)
							      : NULL;
		if (thread) {
			thread->home = EPOLL_HOME;
			AT(daemon_filter, task->pid) = true;
		}
	}
	if (thread && state)
		thread->slept_at = now;
	if (!thread || !cpu || !thread->is_in_run)
		return 0;
	ensure_start(thread);
	if (thread->has_core)
		thread->stolen += steal_here() - thread->steal;
	thread->has_core = false;
	server = server_by_id(thread->server);
	if (thread->is_server)
		read_activations(thread, server, now);
	/* The newer freezer's sleep looks like the one that it interrupted. */
	if (!(state & TASK_INTERRUPTIBLE) || kind_of_stop(task) != INCIDENT_TYPES)
		return 0;
	if (is_at_home(thread, home)) {
		end_graph_run(thread, server, RUN_ENDED, now);
		return 0;
	}
	if (!thread->slept && !thread->usually_sleeps)
		add_stack(cpu);
	thread->slept = true;
	return 0;
}

GLOBAL int graph_switch_in(__u32 tid, __u64 now)
{
	struct graph_thread *thread = thread_by_id(tid);

	if (!thread)
		return 0;
	/* The wake-up was traced just before the switch that it undid. */
	if (!thread->is_in_run)
		begin_graph_run(thread, now);
	if (!thread->start)
		thread->start = thread->read_at = now;
	thread->steal = steal_here();
	thread->has_core = true;
	return 0;
}

/* The current thread, if it is of a graph or could drive one. */
static __always_inline struct graph_thread *find_waker(__u64 home, __u64 now)
{
	struct graph_thread *waker = thread_by_id(current_tid());
	struct server_entry *server = waker ? NULL : server_by_id(current_tgid());

	if (!server || server->home != HOME_FUTEX || home == EPOLL_HOME)
		return waker;
	waker = adopt(current_tid(), current_tgid(), 0);
	if (waker)
		begin_graph_run(waker, now);
	return waker;
}

GLOBAL int graph_wake(struct cpu *cpu, __u32 tid, __u64 home, __u64 now)
{
	struct graph_thread *thread = thread_by_id(tid), *waker = NULL;
	struct server_entry *server;
	bool by_thread;

	if (!cpu || (!thread && !home))
		return 0;
	by_thread = !latest_entry(cpu)->who.irq;
	if (thread && thread->is_in_run && !(thread->home && thread->home == home)) {
		if (by_thread && thread->slept && !thread->usually_sleeps &&
		    is_overdue(thread, now) && !latest_entry(cpu)->who.in_kernel)
			add_stack(cpu);
		return 0;
	}
	if (by_thread && home)
		waker = find_waker(home, now);
	/* Neither its wake-up nor its switch was seen. Its cycle began earlier, so read_at stays.
	 */
	if (waker && waker->is_server && !waker->is_in_run) {
		begin_graph_run(waker, now);
		waker->start = now;
	}
	if (waker)
		ensure_start(waker);
	server = waker ? server_by_id(waker->server) : thread ? server_by_id(thread->server) : NULL;
	if (!server)
		return 0;
	if (!thread && waker && (home == EPOLL_HOME) == (server->home == HOME_EPOLL))
		thread = adopt(tid, waker->server, home);
	if (!thread)
		return 0;
	if (waker && !thread->is_server)
		thread->server = waker->server;
	if (!thread->is_in_run)
		begin_graph_run(thread, now);
	/* The activations tell more, and of each node. */
	return home && !server->activation_count;
}

GLOBAL int graph_send_signal(struct cpu *cpu, __u32 tid, __u64 home, __u64 ids, __u64 now)
{
	struct graph_thread *thread = thread_by_id(tid), *waker;
	struct graph_run_record *record;
	struct server_entry *server;

	if (!cpu || !thread)
		return 0;
	waker = latest_entry(cpu)->who.irq ? NULL : thread_by_id(current_tid());
	server = server_by_id(waker ? waker->server : thread->server);
	record = server ? begin_record(waker, server->pid, RUN_SIGNALLED, now) : NULL;
	if (!record)
		return 0;
	record->home = home;
	record->who.pid = ids >> 32;
	record->who.tid = ids;
	record->wakes_server = thread->is_server;
	submit(&record->header, WHEN_CONVENIENT);
	return 0;
}

GLOBAL int graph_stop_ends(__u64 ids, __u32 tgid, __u32 tid, enum incident_type type, __u64 now)
{
	struct graph_thread *thread = thread_by_id(tid);

	if (thread && thread->slept_at && thread->slept_at + NOTABLE_NS < now)
		send_stop(ids, tgid, type, thread->slept_at, now);
	return thread != NULL;
}

GLOBAL int graph_sample(struct cpu *cpu)
{
	struct graph_thread *thread = thread_by_id(current_tid());

	if (cpu && thread && is_overdue(thread, bpf_ktime_get_ns()))
		add_stack(cpu);
	return 0;
}

GLOBAL int graph_exit(void)
{
	__u32 tid = current_tid();
	struct graph_thread *thread = thread_by_id(tid);

	if (thread) {
		end_graph_run(thread, server_by_id(thread->server), RUN_EXITED, bpf_ktime_get_ns());
		bpf_map_delete_elem(&graph_threads, &tid);
	}
	return 0;
}

GLOBAL int graph_daemon_waits(void)
{
	struct graph_thread *thread = thread_by_id(current_tid());
	__u64 now = bpf_ktime_get_ns();

	if (thread && thread->is_server && now - thread->read_at > LONG_TURN_NS)
		read_activations(thread, server_by_id(thread->server), now);
	return 0;
}

/* A new node often gets both the id and the address of one that has just left. */
GLOBAL int graph_remapped(__u64 start, __u64 size)
{
	struct server_entry *server = server_by_id(current_tgid());
	struct remap_record *record = server && server->home == HOME_EPOLL ? RESERVE(remap) : NULL;

	if (!record)
		return 0;
	record->start = start;
	record->size = size;
	submit(&record->header, WHEN_CONVENIENT);
	return 0;
}

GLOBAL int graph_exec(void)
{
	struct late_exec_record *record;

	if (bpf_ktime_get_ns() - bpf_get_current_task_btf()->start_time < NEW_PROCESS_NS)
		return 0;
	record = RESERVE(late_exec);
	if (record)
		submit(&record->header, WHEN_CONVENIENT);
	return 0;
}
