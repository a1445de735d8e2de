/* One callback with 1000 calls of 1 ms in a 10 ms period, to which a test adds its case. */
#ifndef TESTS_SMALL_SNAPSHOT_H
#define TESTS_SMALL_SNAPSHOT_H

#include "in_memory.h"

#define MILLISECOND UINT64_C(1000000)

#define assert_lacks(text, part)                                                                   \
	do {                                                                                       \
		if (strstr(text, part))                                                            \
			fail_msg("'%s' is in: %.2000s", part, text);                               \
	} while (0)

/* The callback is nodes.items[0]. */
static inline struct cbt_snapshot *small_snapshot(void)
{
	struct cbt_snapshot *snapshot = snapshot_new();
	struct node *node = snapshot_add_node(snapshot, NO_NODE, NODE_FUNCTION, "audio", "synth");

	snapshot->pid = 100;
	snapshot->elapsed_ns = 10000 * MILLISECOND;
	snapshot->audit = AUDIT_SYSCALLS | AUDIT_ALLOC;
	node->period_ns = node->deadline_ns = 10 * MILLISECOND;
	hist_record(&node->duration, MILLISECOND, 1000);
	hist_record(&node->interval, 10 * MILLISECOND, 999);
	return snapshot;
}

static inline const struct stack *stack_under(struct cbt_snapshot *snapshot, const char *function,
					      uint64_t offset)
{
	const struct stack_frame frames[] = {
		{ .module = "libc.so.6", .address = 0x1000 + offset },
		{ .function = function, .module = "synth", .offset = offset },
		{ .function = "audio", .module = "synth", .offset = offset },
	};

	return snapshot_stack(snapshot, frames, ARRAY_LENGTH(frames), false);
}

static inline struct finding *add_finding(struct cbt_snapshot *snapshot, enum finding_kind kind,
					  const char *name, const char *caller, uint64_t count)
{
	struct finding *finding = VEC_ADD(&snapshot->findings);

	finding->kind = kind;
	finding->name = snapshot_text(snapshot, name);
	finding->count = count;
	finding->stack = stack_under(snapshot, caller, 0x10);
	return finding;
}

#endif
