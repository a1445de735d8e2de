#include "judge.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *rules = strndup((const char *)data, size);
	struct cbt_gate *gate = cbt_gate_new();
	struct cbt_error error;

	if (rules && gate && !cbt_gate_add_rules(gate, rules, &error))
		judge(gate);
	cbt_gate_free(gate);
	free(rules);
	return 0;
}
