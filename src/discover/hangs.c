#include "discover/hangs.h"

#include "discover/threads.h"
#include "process/mutexes.h"

#define MOST_HANGS 16

static bool is_known(const struct plan *plan, const struct process_waits *waits, pid_t tid)
{
	VEC_EACH(thread, &waits->threads)
		if (thread->thread.tid == tid && thread->wakeups)
			return true;
	VEC_EACH(hang, &plan->hangs)
		if (hang->thread.tid == tid)
			return true;
	return false;
}

void hangs_look(struct plan *plan, const struct process *process, const struct process_waits *waits)
{
	struct process_threads threads = { 0 };

	process_list_threads(process, &threads);
	VEC_EACH(thread, &threads.list) {
		struct hang hang = { process->pid, .thread = *thread };

		if ((plan->hangs.count < MOST_HANGS || thread_is_real_time(thread)) &&
		    !is_known(plan, waits, thread->tid) &&
		    process_find_mutex_holder(process, thread->tid, &hang.holder))
			plan->out_of_memory |= !VEC_APPEND(&plan->hangs, &hang, 1);
	}
	VEC_FREE(&threads.list);
}

void hangs_recheck(struct plan *plan, const struct process *process)
{
	/* A process that is killed while it hangs has not recovered. */
	VEC_KEEP(hang, &plan->hangs,
		 hang->pid != process->pid ||
			 process_find_mutex_holder(process, hang->thread.tid, &hang->holder) ||
			 process_live_tid(process) < 0);
}

const struct hang *hangs_first(const struct plan *plan, const struct process *process)
{
	VEC_EACH(hang, &plan->hangs)
		if (hang->pid == process->pid)
			return hang;
	return NULL;
}
