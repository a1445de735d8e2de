/* What a call's chain of waits says: where it ends, and what each thread was doing. */
#ifndef DIAGNOSE_CHAIN_LINKS_H
#define DIAGNOSE_CHAIN_LINKS_H

#include "model/meaning.h"
#include "model/words.h"

/*
 * A copy of CALL that takes its culprit from the chain, which has seen all its waits and not only
 * the longest. A chain that is about another cause, or too little of it, is left out.
 */
struct call call_by_chain(const struct call *call);

/* A call that has nothing but CHAIN, which it borrows. */
struct call chain_as_call(const wait_chain *chain);

/* The link at INDEX as a call of its own, whose chain is the rest. It borrows from CALL. */
struct call link_as_call(const struct call *call, size_t index);

/* The index of the last thread that most of a sleep goes back to; 0 if no other thread. */
size_t chain_end(const struct call *call);
/* Whether the link at INDEX spent most of the first one's wait in its own state. */
bool link_decides(const struct call *call, size_t index);
bool link_waits_for_lock(const struct call *call, size_t index);

/* The innermost function of a kernel stack that says what the work was, or NULL. */
const char *kernel_function(const struct stack *stack);

/* "ran for 17 ms in reload", "slept 9 ms in read(file), under load". */
struct long_text link_deed(const struct cbt_snapshot *snapshot, const struct call *call,
			   size_t index);
/* "loader (SCHED_OTHER) ran for 17 ms in reload." */
struct long_text link_sentence(const struct cbt_snapshot *snapshot, const struct call *call,
			       size_t index);

#endif
