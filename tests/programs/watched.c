/* A callback every 10 ms with two children, one syscall, and a miss twice a second; for a minute.
 */
#include "harness.h"

#include <poll.h>

PROBED void light_part(void)
{
	KEEP(getppid());
}

PROBED void heavy_part(int call)
{
	spin(300 * US);
	if (call % 50 == 25)
		usleep(30000);
	BARRIER();
}

PROBED void process(int call)
{
	light_part();
	heavy_part(call);
	BARRIER();
}

int main(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

	wait_for_go();
	for (int call = 0; call < 6000 && !poll(&input, 1, 9); call++)
		process(call);
	return 0;
}
