/*
 * A plug-in that allocates in its first call only. With -DLOGS, it also writes in every call; with
 * -DASKS, it makes a syscall itself; and with -DTAIL=CALL, it ends in that call.
 */
#include "harness.h"

static float *buffer;

PROBED void make_buffer(void)
{
	buffer = malloc(256 * sizeof(*buffer));
	BARRIER();
}

PROBED void log_level(void)
{
	KEEP(write(STDERR_FILENO, "", 0));
}

PROBED void process(void)
{
	if (!buffer)
		make_buffer();
#ifdef LOGS
	log_level();
#endif
#ifdef ASKS
	KEEP(write(STDERR_FILENO, "", 0));
#endif
	KEEP(buffer);
#ifdef TAIL
	TAIL;
#endif
}
