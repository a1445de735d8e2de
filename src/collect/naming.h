/* BPF's numbers become names in a snapshot. Naming a stack may read debug data, which is slow. */
#ifndef COLLECT_NAMING_H
#define COLLECT_NAMING_H

#include "collect/recording.h"
#include "model/names.h"

/* Starts zeroed, but for the snapshot. */
struct namer {
	struct cbt_snapshot *snapshot;
	struct table stacks, modules; /* those that are named already */
};

/* Leaves the snapshot. */
void namer_free(struct namer *namer);

/* Notes in the snapshot that memory ran out if ITEM is NULL. Returns ITEM. */
void *namer_check(struct namer *namer, void *item);
#define NAMER_ADD(namer, vec) ((__typeof__((vec)->items + 0))namer_check(namer, VEC_ADD(vec)))

const char *name_module(struct namer *namer, struct module *module);
bool namer_has_module(const struct namer *namer, const struct module *module);
const struct stack *name_stack(struct namer *namer, const struct known_stack *stack);
/* Fills in the kind, name and detail. SITE is NULL for a syscall or a fault. */
void name_finding(struct namer *namer, const struct tally_key *key, const struct site_facts *site,
		  struct finding *finding);
/* "futex(WAIT)". */
const char *name_syscall(struct namer *namer, uint32_t number, uint16_t detail);
const char *name_irq(struct namer *namer, uint32_t irq);
struct thread_info name_thread(struct namer *namer, const struct who *who);

static inline bool tally_has_site(const struct tally_key *key)
{
	return key->type == TALLY_ALLOC || key->type == TALLY_LOCK ||
	       key->type == TALLY_LIBRARY_CALL;
}

#endif
