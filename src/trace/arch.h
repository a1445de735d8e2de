/* All that the tracer's user-space side knows of the architecture. */
#ifndef TRACE_ARCH_H
#define TRACE_ARCH_H

#include <stddef.h>

#ifdef __x86_64__

#define RETURN_ADDRESS_ON_STACK 1
#define URETPROBE_SP_DELTA (-8) /* its ret has popped the return address */
#define HAS_FAST_BREAKPOINTS 1

static inline const char *vector_name(unsigned vector)
{
	switch (vector) {
	case 0xec:
		return "timer";
	case 0xfb:
	case 0xfc:
		return "call from another core";
	case 0xf6:
		return "deferred kernel work";
	default:
		return NULL;
	}
}

#else

#define RETURN_ADDRESS_ON_STACK 0
#define URETPROBE_SP_DELTA 0
/* arm64 does not step over a breakpoint that a BPF program handles on every kernel. */
#define HAS_FAST_BREAKPOINTS 0

static inline const char *vector_name(unsigned vector)
{
	(void)vector;
	return NULL;
}

#endif
#endif
