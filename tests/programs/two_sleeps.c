/* Makes 30 frames a second. Each has 6 ms of work, with a sleep of 5 ms in the middle. */
#include "harness.h"

#define PERIOD (SECOND / 30)

/* Deeper in the stack than the other sleep. */
PROBED static void wait_for_frame(void)
{
	sleep_until((now() / PERIOD + 1) * PERIOD);
}

int main(void)
{
	for (int frame = 0; frame < 30 * 60; frame++) {
		spin(3 * MS);
		usleep(5000);
		spin(3 * MS);
		wait_for_frame();
	}
	return 0;
}
