#include <cbtrace/cbtrace.h>

const char *cbt_version(void)
{
	return CBTRACE_VERSION;
}
