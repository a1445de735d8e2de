#include "discover/polling.h"

#include <math.h>

#define FRAMES_TO_SUSPECT 4
#define FRAMES_TO_TELL 16
#define FEWEST_NAPS_A_FRAME 1.5
#define MOST_NAPS_A_FRAME 12
/* A frame costs this many times the CPU time of a look at the clock. */
#define CONTRAST 3
/* Random times reach this power at a given period about once in a thousand watches. */
#define POWER_TO_TELL 7
/* Periods are tried in steps of 0.1%, from a third under the frames' mean spacing to as far over.
 */
#define STEP 1.001
#define STEPS 400

/* The wake-ups that had work to do: when they came, and after how many naps. */
struct frames {
	double at[WATCH_MAX_SAMPLES], naps[WATCH_MAX_SAMPLES];
	size_t count;
};

/* Those with more work than the mean. None, unless they stand well apart from the rest. */
static void find_frames(const struct wait_sample *const *samples, size_t count,
			struct frames *frames)
{
	uint64_t all = samples[count - 1]->cpu_ns - samples[0]->cpu_ns, in_frames = 0;

	frames->count = 0;
	for (size_t i = 0; i + 1 < count; i++) {
		uint64_t work = samples[i + 1]->cpu_ns - samples[i]->cpu_ns;

		if (work * (count - 1) <= all)
			continue;
		frames->at[frames->count] =
			(double)(samples[i]->returned_at - samples[0]->returned_at);
		frames->naps[frames->count++] = (double)i;
		in_frames += work;
	}
	if (in_frames * (count - 1 - frames->count) <= CONTRAST * (all - in_frames) * frames->count)
		frames->count = 0;
}

/* Rayleigh's test: COUNT if all TIMES have one phase of PERIOD, and about 1 if they are random. */
static double power_at(const double *times, size_t count, double period)
{
	double x = 0, y = 0;

	for (size_t i = 0; i < count; i++) {
		x += cos(2 * M_PI * times[i] / period);
		y += sin(2 * M_PI * times[i] / period);
	}
	return (x * x + y * y) / (double)count;
}

struct polling find_polling(const struct wait_sample *const *samples, size_t count, uint64_t nap_ns)
{
	double spacing, period = 0, best = 0, nap = (double)nap_ns;
	struct frames frames;

	if (count <= FRAMES_TO_SUSPECT)
		return (struct polling){ 0 };
	find_frames(samples, count, &frames);
	if (frames.count < FRAMES_TO_SUSPECT || frames.count * MOST_NAPS_A_FRAME < count)
		return (struct polling){ 0 };
	spacing = (frames.at[frames.count - 1] - frames.at[0]) / (double)(frames.count - 1);
	for (int step = -STEPS; step <= STEPS; step++) {
		double tried = spacing * pow(STEP, step);
		double power = power_at(frames.at, frames.count, tried);

		if (tried >= FEWEST_NAPS_A_FRAME * nap && power > best) {
			best = power;
			period = tried;
		}
	}
	if (frames.count < FRAMES_TO_TELL || best < POWER_TO_TELL)
		return (struct polling){ .may_be = true };
	/* Work in every Nth cycle is counted off by the loop, and follows no clock of its own. */
	if (power_at(frames.naps, frames.count, round(period / nap)) >= 0.9 * best)
		return (struct polling){ 0 };
	return (struct polling){ .period_ns = (uint64_t)period };
}
