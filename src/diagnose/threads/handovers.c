#include "diagnose/threads/handovers.h"

#include "model/meaning.h"

#include <string.h>

/* Far more than a process has. The search among them is quadratic. */
#define MOST_NODES 1024

static bool has_timed_root(const struct cbt_snapshot *snapshot, int pid, enum node_kind kind)
{
	if (snapshot->nodes.count > MOST_NODES)
		return false;
	CHILD_EACH(root, snapshot, NO_NODE)
		if (root->pid == pid && root->kind == kind && root->deadline_ns)
			return true;
	return false;
}

bool is_worker(const struct cbt_snapshot *snapshot, const struct node *node)
{
	return node && node->kind == NODE_THREAD && node->deadline_ns &&
	       has_timed_root(snapshot, node->pid, NODE_CYCLE);
}

static bool is_semaphore_or_condition(const struct finding *finding)
{
	enum action action = stack_action(finding->stack);

	return finding->kind == FINDING_SYSCALL && !text_compare(finding->name, "futex") &&
	       finding->detail && !strstr(finding->detail, "_PI") && action != ACTION_MUTEX &&
	       action != ACTION_RWLOCK && action != ACTION_LIBC_LOCK;
}

bool is_handover(const struct cbt_snapshot *snapshot, const struct total *total)
{
	const struct node *root = snapshot_node(snapshot, total->root);

	if (!root || !is_semaphore_or_condition(total->commonest))
		return false;
	/* That is how a callback should pass work on. */
	if (!total->blocked && strstr(total->commonest->detail, "WAKE"))
		return true;
	/* Where a worker's wait for work sleeps, it is no part of a burst. */
	if (is_worker(snapshot, root))
		return !total->blocked;
	/* The join comes in every cycle. A rare wait is for something else. */
	return root->kind == NODE_CYCLE && has_timed_root(snapshot, root->pid, NODE_THREAD) &&
	       (!total->blocked || total->count > node_count(root) / 2);
}
