/* Turns a ledger into a snapshot: BPF's numbers become names. */
#ifndef TRACE_BUILDER_H
#define TRACE_BUILDER_H

#include "model/names.h"
#include "trace/ledger.h"

struct builder {
	struct cbt_trace *trace;
	const struct ledger *ledger;
	struct cbt_snapshot *snapshot;
	int node_ids[MAX_NODES];	  /* the snapshot's for each of BPF's, or NO_NODE */
	struct table stacks, modules;	  /* named ones, by id and by struct module */
	VEC(const struct total *) leaves; /* samples of calls on time */
};

/* IS_WINDOW leaves a call that is merely under way to the window in which it ends. */
struct cbt_snapshot *build_snapshot(struct cbt_trace *trace, const struct ledger *ledger,
				    bool is_window, struct cbt_error *error);

/* Notes in the snapshot that memory ran out if ITEM is NULL. Returns ITEM. */
void *builder_check(struct builder *builder, void *item);
#define BUILDER_ADD(builder, vec)                                                                  \
	((__typeof__((vec)->items + 0))builder_check(builder, VEC_ADD(vec)))

/* ---- naming.c ---- */

const char *name_module(struct builder *builder, struct module *module);
const struct stack *name_stack(struct builder *builder, uint32_t id);
/* Fills in the kind, name and detail. */
void name_finding(struct builder *builder, const struct tally_key *key, struct finding *finding);
/* "futex(WAIT)". */
const char *name_syscall(struct builder *builder, uint32_t number, uint16_t detail);
const char *name_irq(struct builder *builder, uint32_t irq);
struct thread_info name_thread(struct builder *builder, const struct who *who);

/* ---- build_tree.c, build_calls.c, overhead.c ---- */

void build_tree(struct builder *builder);
void build_calls(struct builder *builder);
void build_overhead(struct builder *builder);

/* ---- events.c ---- */

void events_show(struct cbt_trace *trace, const struct note *note);
void events_show_withheld(struct cbt_trace *trace);

#endif
