/* Whatever a gate has accepted, it must be able to judge by. */
#ifndef TESTS_JUDGE_H
#define TESTS_JUDGE_H

#include "../unit/rich_snapshot.h"

#include <cbtrace/gate.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void judge(const struct cbt_gate *gate)
{
	static struct cbt_snapshot *snapshot;
	static FILE *out;

	if (!snapshot) {
		snapshot = rich_snapshot(1);
		out = fopen("/dev/null", "we");
	}
	if (cbt_gate_check(gate, snapshot, out, NULL) < 0)
		abort();
}

#endif
