#include "api/gate.h"
#include "judge.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	FILE *in = fmemopen((void *)data, size, "r");
	struct cbt_gate *gate = cbt_gate_new();
	struct cbt_error error;

	if (in && gate &&
	    !cbt_gate_add_rules(gate, "syscall,alloc,lock,blocked,late,realtime", &error) &&
	    !gate_read_suppressions(gate, in, "input", &error))
		judge(gate);
	cbt_gate_free(gate);
	if (in)
		fclose(in);
	return 0;
}
