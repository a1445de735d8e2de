/* A static function with the name of one in binaries.c. */
#include "harness.h"

static PROBED void twin(void)
{
	BARRIER();
}

void call_second_twin(void)
{
	twin();
	twin();
}
