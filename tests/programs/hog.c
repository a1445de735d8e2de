/* Takes the last core from every lesser thread, five times for 30 ms. */
#include "harness.h"

int main(void)
{
	pin_to_one_core();
	set_priority(60);
	wait_for_go();
	for (int i = 0; i < 5; i++) {
		spin(30 * MS);
		sleep_for(100 * MS);
	}
	done();
	return 0;
}
