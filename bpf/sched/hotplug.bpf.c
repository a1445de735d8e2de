/* A CPU that goes offline loses its perf events for good, so user space must learn of it. */
#include "common.h"

struct hotplug hotplug = { 0 };

SEC("raw_tp")
int on_hotplug_step(const __u64 *args)
{
	ADD(AT(hotplug.steps, args[0]), 1);
	return 0;
}
