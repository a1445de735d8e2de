#include "plan/leases.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct lease {
	struct spec_match *match;
	int callback;
	pid_t holder; /* 0 once it has left */
	bool is_twin;
};

/* How well a lease suits a new holder, worst first. */
enum fit {
	FIT_NONE,
	FIT_SHARED, /* it would mix what is better kept apart */
	FIT_VACANT,
	FIT_OWN
};

bool thread_is_alive(pid_t pid, pid_t tid)
{
	return syscall(SYS_tgkill, pid, tid, 0) == 0 || errno != ESRCH;
}

bool periods_agree(uint64_t a_ns, uint64_t b_ns)
{
	return a_ns * 4 < b_ns * 5 && b_ns * 4 < a_ns * 5;
}

static enum fit fit_of(const struct lease *lease, const struct callback *held,
		       const struct callback *wanted)
{
	/* An exec ends a lease, but the callback still has the pid. */
	bool is_own = lease->holder == wanted->pid || held->pid == wanted->pid;

	if (held->is_spare || held->kind != wanted->kind || held->framework != wanted->framework ||
	    strcmp(held->name, wanted->name) != 0)
		return FIT_NONE;
	if (wanted->kind == CALLBACK_THREAD && !is_own)
		return lease->holder ? FIT_SHARED : FIT_VACANT;
	if (wanted->kind == CALLBACK_CYCLE && lease->holder && held->tid != wanted->tid &&
	    thread_is_alive(lease->holder, held->tid))
		return FIT_NONE;
	if (is_own)
		return FIT_OWN;
	if (held->period_ns == wanted->period_ns ||
	    periods_agree(held->period_ns, wanted->period_ns))
		return FIT_VACANT;
	return FIT_SHARED;
}

static int add_lease(struct plan *plan, struct spec_match *match, const struct callback *wanted,
		     bool is_twin)
{
	struct cbt_error error;
	int index = plan_add_callback(plan, wanted, &error);
	struct lease *lease = index < 0 ? NULL : plan_allocated(plan, VEC_ADD(&plan->leases));

	if (index < 0)
		plan_note(plan, true, "some threads are not traced: %s", error.message);
	if (!lease)
		return NO_CALLBACK;
	*lease = (struct lease){ match, index, wanted->pid, is_twin };
	return index;
}

int leases_take(struct plan *plan, struct spec_match *match, const struct callback *wanted)
{
	enum fit best_fit = FIT_NONE;
	struct lease *best = NULL;
	struct callback *held;
	size_t twins = 0;

	VEC_EACH(lease, &plan->leases) {
		enum fit fit =
			lease->match == match
				? fit_of(lease, &plan->callbacks.items[lease->callback], wanted)
				: FIT_NONE;

		twins += lease->is_twin;
		if (fit > best_fit) {
			best_fit = fit;
			best = lease;
		}
	}
	if (!best || (best_fit == FIT_SHARED && twins < MAX_TWIN_CALLBACKS &&
		      plan->callbacks.count < PLAN_MAX_CALLBACKS))
		return add_lease(plan, match, wanted, best != NULL);
	held = &plan->callbacks.items[best->callback];
	if (held->pid != wanted->pid)
		held->pid = 0;
	held->tid = wanted->tid;
	if (!best->holder || wanted->kind == CALLBACK_CYCLE)
		best->holder = wanted->pid;
	return best->callback;
}

int leases_add_spare(struct plan *plan, struct spec_match *match)
{
	struct callback spare = callback_of_spec(match->spec, CALLBACK_THREAD);

	spare.name = match->spec->name;
	spare.optional = spare.is_spare = true;
	return add_lease(plan, match, &spare, false);
}

void leases_name_spare(struct plan *plan, int spare, pid_t pid, const char *name)
{
	VEC_EACH(lease, &plan->leases) {
		struct callback *callback = &plan->callbacks.items[lease->callback];

		if (lease->callback != spare)
			continue;
		callback->name = plan_keep_text(plan, name) ?: callback->name;
		callback->pid = pid;
		callback->optional = callback->is_spare = false;
		lease->holder = thread_is_alive(pid, pid) ? pid : 0;
		lease->match->found = true;
	}
}

void leases_end(struct plan *plan, pid_t pid)
{
	VEC_EACH(lease, &plan->leases)
		if (lease->holder == pid)
			lease->holder = 0;
}
