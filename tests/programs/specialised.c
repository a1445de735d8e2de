/* With gcc -O3, the calls of fade and tally that have a constant argument go to clones. */
#include "harness.h"

#define CLONABLE __attribute__((noinline))

static float samples[1024];
static float *volatile block = samples;
static volatile int length = 64, shape;
static long total;

CLONABLE void fade(float *out, const float *in, int count, int curve)
{
	for (int i = 0; i < count; i++) {
		if (curve == 0)
			out[i] = in[i] * 0.5F;
		else if (curve == 1)
			out[i] += in[i] * in[i];
		else
			out[i] = in[i] / (out[i] + 2);
	}
}

CLONABLE void tally(int way, int count)
{
	for (volatile int i = 0; i < count; i++) {
		if (way == 0)
			total += i;
		else if (way == 1)
			total ^= i * 7L;
		else
			total -= way / (i + 1);
	}
}

void (*volatile any_fade)(float *, const float *, int, int) = fade;

PROBED void process(void)
{
	for (volatile int i = 0; i < 30; i++) {
		fade(block, block + 100, length, 1);
		tally(0, length);
	}
	any_fade(block, block + 100, length, shape);
	tally(shape, length);
	KEEP(total);
}

int main(void)
{
	process();
	return 0;
}
