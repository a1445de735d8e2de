#include "kernel/processes.h"

#include "kernel/kernel.h"

#include <unistd.h>

/* Among the threads of PID, or of all for 0. Before Linux 6.12, the filter by tid misses most. */
static bool find_thread(const struct kernel *kernel, pid_t pid, pid_t tid,
			struct listed_thread *thread)
{
	union bpf_iter_link_info filter = { .task.pid = pid };
	const struct bpf_link_create_opts options = { .sz = sizeof(options),
						      .iter_info = &filter,
						      .iter_info_len = sizeof(filter) };
	int link = bpf_link_create(PROGRAM_FD(kernel, list_threads), 0, BPF_TRACE_ITER, &options);
	bool found = false;
	int list;

	if (link < 0)
		return false;
	list = bpf_iter_create(link);
	while (!found && read(list, thread, sizeof(*thread)) == sizeof(*thread))
		found = thread->visible == (uint32_t)tid;
	if (list >= 0)
		close(list);
	close(link);
	return found;
}

uint32_t kernel_global_id(const struct kernel *kernel, pid_t visible)
{
	struct listed_thread thread;

	if (!kernel->options.settings.pid_namespace)
		return visible;
	return find_thread(kernel, 0, visible, &thread) ? thread.global : 0;
}

enum incident_type kernel_read_stop(const struct kernel *kernel, pid_t pid, pid_t tid)
{
	struct listed_thread thread;

	return pid && find_thread(kernel, pid, tid, &thread) ? thread.stop : INCIDENT_TYPES;
}

uint32_t kernel_add_process(struct kernel *kernel, pid_t pid, struct cbt_error *error)
{
	const struct process_entry entry = { .pid = pid };
	uint32_t tgid = kernel_global_id(kernel, pid);

	if (!tgid) {
		fail(error, "process %d has exited", pid);
		return 0;
	}
	if (bpf_map_update_elem(MAP_FD(kernel, processes), &tgid, &entry, BPF_NOEXIST)) {
		fail(error, "cannot name the process to the kernel: %m");
		return 0;
	}
	INCREASE(kernel->shared->filters.processes[tgid % PROCESS_FILTER_SIZE], 1);
	return tgid;
}

bool kernel_read_process(const struct kernel *kernel, uint32_t tgid, struct process_entry *entry)
{
	return !bpf_map_lookup_elem(MAP_FD(kernel, processes), &tgid, entry);
}

uint32_t kernel_thread_changes(const struct kernel *kernel)
{
	return LOAD(kernel->shared->counters.thread_changes);
}

uint32_t kernel_new_processes(const struct kernel *kernel)
{
	return LOAD(kernel->shared->counters.new_processes);
}

bool kernel_choose(struct kernel *kernel, pid_t tid, const struct choice *choice)
{
	uint32_t id = kernel_global_id(kernel, tid);

	if (id && bpf_map_update_elem(MAP_FD(kernel, choices), &id, choice, BPF_EXIST) &&
	    choice->calling != CALLING_NONE) {
		if (bpf_map_update_elem(MAP_FD(kernel, choices), &id, choice, BPF_NOEXIST))
			return false;
		INCREASE(kernel->shared->filters.threads[id % THREAD_FILTER_SIZE], 1);
	}
	INCREASE(kernel->shared->control.choice_serial, 1);
	return true;
}

void kernel_watch(struct kernel *kernel, uint32_t tgid, bool on)
{
	uint32_t number = ++kernel->last_watch;

	if (!bpf_map_delete_elem(MAP_FD(kernel, watches), &tgid))
		INCREASE(kernel->shared->control.watches, -1);
	if (on && !bpf_map_update_elem(MAP_FD(kernel, watches), &tgid, &number, BPF_NOEXIST))
		INCREASE(kernel->shared->control.watches, 1);
}

struct open_call_list kernel_list_open_calls(struct kernel *kernel)
{
	const struct open_calls *found = &kernel->shared->open_calls;
	struct bpf_test_run_opts run = { .sz = sizeof(run) };
	size_t count;

	if (bpf_prog_test_run_opts(PROGRAM_FD(kernel, list_open_calls), &run))
		return (struct open_call_list){ .missing = 1 };
	count = found->count < MAX_OPEN_CALLS ? found->count : MAX_OPEN_CALLS;
	return (struct open_call_list){ found->list, count, found->count - count };
}

uint64_t kernel_create_instance(struct kernel *kernel, pid_t pid, uint64_t handle)
{
	const struct pointer_key key = { .pointer = handle, .pid = pid };
	uint64_t count = 0;

	bpf_map_lookup_elem(MAP_FD(kernel, creations), &key, &count);
	count++;
	if (bpf_map_update_elem(MAP_FD(kernel, creations), &key, &count, BPF_ANY))
		count--;
	return handle + (count << INSTANCE_COUNT_SHIFT);
}
