/* Counts the calls in which process() finds its return address replaced. */
#include "harness.h"

#define CALLS 20

PROBED void *process(void)
{
	return __builtin_return_address(0);
}

PROBED void *call_process(void)
{
	void *address = process();

	BARRIER();
	return address;
}

int main(void)
{
	void *usual = call_process();

	for (wait_for_go();; done()) {
		int replaced = 0;

		for (int i = 0; i < CALLS; i++)
			replaced += call_process() != usual;
		truth("replaced", replaced);
	}
}
