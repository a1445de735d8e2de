/* The plug-in that computing.c loads. */
#include "rig.h"

void reverb_load_room(long steps)
{
	compute(steps);
}

/* In silence the bands decay to denormals, and stay there. Some cores are slow only to divide. */
void reverb_run(float input, int bands)
{
	static volatile float states[1 << 16], leak = 1.2f;

	for (int frame = 0; frame < 256; frame++)
		for (int band = 0; band < bands; band++)
			states[band] = (states[band] + input) / leak;
}
