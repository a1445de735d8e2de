/* A plug-in. Built with -DOTHER, it is another one, with other code at the same addresses. */
#include "harness.h"

#ifdef OTHER
#define effect_helper other_helper
#endif

PROBED void effect_helper(void)
{
	KEEP(getppid());
}

PROBED void effect_run(void)
{
	effect_helper();
	BARRIER();
}
