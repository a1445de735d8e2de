/* A thread that a spec names is followed at once: user space would come too late for a short one.
 */
#include "sched/sched.h"

#include <bpf/bpf_tracing.h>

#define MOST_GLOB_STEPS 512

struct name_globs name_globs = { 0 };

MAP(name_owners, HASH, struct thread_name, struct name_owner, MAX_CALLBACKS, 0);

/* In a map, so that the verifier does not follow each path through a glob. */
struct matching {
	struct thread_name name;
	__u32 in_name, in_glob, after_star, star_covers_to;
	bool matches;
};

MAP(matchings, PERCPU_ARRAY, __u32, struct matching, 1, 0);

/* Returns whether the match is decided. */
GLOBAL int step_through_glob(struct matching *at, const struct name_glob *glob)
{
	char wanted, found;

	if (!at || !glob)
		return true;
	wanted = AT(glob->text, at->in_glob);
	found = AT(at->name.text, at->in_name);
	if (wanted == '*') {
		at->after_star = ++at->in_glob;
		at->star_covers_to = at->in_name;
	} else if (!found) {
		at->matches = !wanted;
		return true;
	} else if (wanted == found || wanted == '?') {
		at->in_glob++;
		at->in_name++;
	} else if (at->after_star) {
		at->in_glob = at->after_star;
		at->in_name = ++at->star_covers_to;
	} else {
		return true;
	}
	return false;
}

struct glob_walk {
	struct matching *at;
	const struct name_glob *glob;
};

static long take_step(__u32 step, struct glob_walk *walk)
{
	return step_through_glob(walk->at, walk->glob) != 0;
}

GLOBAL int matches_glob(const struct thread_name *name, const struct name_glob *glob)
{
	__u32 zero = 0;
	struct glob_walk walk = { bpf_map_lookup_elem(&matchings, &zero), glob };

	if (!name || !walk.at)
		return false;
	*walk.at = (struct matching){ .name = *name };
	bpf_loop(MOST_GLOB_STEPS, take_step, &walk, 0);
	return walk.at->matches;
}

/* Makes a spare callback that of NAME, unless another thread is quicker. */
GLOBAL int claim_spare(const struct thread_name *name, struct name_glob *glob, __u32 pid)
{
	struct thread_name_record *record;
	struct name_owner owner = { pid };
	struct thread_name key;
	__u32 taken;

	if (!name || !glob)
		return 0;
	record = RESERVE(thread_name);
	if (!record)
		return 0;
	key = record->name = *name;
	taken = ONCE(glob->taken);
	owner.callback = AT(glob->spares, taken);
	record->owner = owner;
	if (taken != ONCE(glob->given) && SWAP(glob->taken, taken, taken + 1) &&
	    !bpf_map_update_elem(&name_owners, &key, &owner, BPF_NOEXIST))
		submit(&record->header, AT_ONCE);
	else
		bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
	return 0;
}

GLOBAL __u32 callback_of_name(const struct thread_name *name, __u32 pid)
{
	struct name_owner *owner;
	struct thread_name key;

	if (!name)
		return NONE;
	key = *name;
	for (__u32 i = 0; i < MAX_NAME_GLOBS && i < ONCE(name_globs.count); i++) {
		if (!matches_glob(name, &name_globs.list[i]))
			continue;
		if (!bpf_map_lookup_elem(&name_owners, &key))
			claim_spare(name, &name_globs.list[i], pid);
		owner = bpf_map_lookup_elem(&name_owners, &key);
		return owner && owner->pid == pid ? owner->callback : NONE;
	}
	return NONE;
}

GLOBAL int choose_by_name(__u32 tgid, __u32 tid, const struct thread_name *name)
{
	struct process_entry *process = traced_process(tgid);
	struct choice choice = { .calling = CALLING_BURSTS, .by_name = true }, *earlier;

	if (!process)
		return 0;
	earlier = bpf_map_lookup_elem(&choices, &tid);
	if (earlier && !earlier->by_name && earlier->calling != CALLING_NONE)
		return 0;
	choice.callback = callback_of_name(name, process->pid);
	if (choice.callback == NONE)
		choice.calling = CALLING_NONE;
	if (earlier)
		*earlier = choice;
	else if (choice.callback != NONE &&
		 !bpf_map_update_elem(&choices, &tid, &choice, BPF_NOEXIST))
		ADD(AT(filters.threads, tid), 1);
	else
		return 0;
	ADD(control.choice_serial, 1);
	return 0;
}

SEC("tp_btf/task_rename")
int BPF_PROG(on_rename, struct task_struct *task, const char *name)
{
	follow_if_named(task, name);
	return 0;
}
