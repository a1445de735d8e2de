#include "discover/polling.h"

#include <math.h>

#define FRAMES_TO_SUSPECT 4
#define FRAMES_TO_TELL 16
#define MOST_NAPS_A_FRAME 12
/* A frame costs this many times the CPU time of a look at the clock. */
#define CONTRAST 4

struct frames {
	double at[WATCH_MAX_SAMPLES];
	size_t count, fewest_naps, most_naps;
};

static uint64_t work_after(const struct wait_sample *const *samples, size_t i)
{
	return samples[i + 1]->cpu_ns - samples[i]->cpu_ns;
}

/* The wake-ups with more work than the mean. None, unless they stand well apart from the rest. */
static void find_frames(const struct wait_sample *const *samples, size_t count,
			struct frames *frames)
{
	uint64_t all = samples[count - 1]->cpu_ns - samples[0]->cpu_ns, in_frames = 0;
	size_t previous = 0;

	*frames = (struct frames){ .fewest_naps = SIZE_MAX };
	for (size_t i = 0; i + 1 < count; i++) {
		size_t naps = i - previous;

		if (work_after(samples, i) * (count - 1) <= all)
			continue;
		if (frames->count && naps < frames->fewest_naps)
			frames->fewest_naps = naps;
		if (frames->count && naps > frames->most_naps)
			frames->most_naps = naps;
		frames->at[frames->count++] =
			(double)(samples[i]->returned_at - samples[0]->returned_at);
		in_frames += work_after(samples, i);
		previous = i;
	}
	if (in_frames * (count - 1 - frames->count) <= CONTRAST * (all - in_frames) * frames->count)
		frames->count = 0;
}

/* By least squares, since each is up to a nap late. 0 if any is further off the line than that. */
static double fit_period(const struct frames *frames, double nap)
{
	double count = (double)frames->count, middle = (count - 1) / 2, mean = 0, period = 0;

	for (size_t i = 0; i < frames->count; i++) {
		mean += frames->at[i] / count;
		period += frames->at[i] * ((double)i - middle) * 12 / (count * (count * count - 1));
	}
	for (size_t i = 0; i < frames->count; i++)
		if (fabs(frames->at[i] - mean - period * ((double)i - middle)) > 1.25 * nap)
			return 0;
	return period;
}

struct polling find_polling(const struct wait_sample *const *samples, size_t count, uint64_t nap_ns)
{
	struct frames frames;
	double period;

	if (count <= FRAMES_TO_SUSPECT)
		return (struct polling){ 0 };
	find_frames(samples, count, &frames);
	if (frames.count < FRAMES_TO_SUSPECT || frames.most_naps > MOST_NAPS_A_FRAME)
		return (struct polling){ 0 };
	period = fit_period(&frames, (double)nap_ns);
	if (period < 1.5 * (double)nap_ns)
		return (struct polling){ 0 };
	if (frames.count < FRAMES_TO_TELL)
		return (struct polling){ .may_be = true };
	/* Work in every Nth cycle is counted off by the loop, and follows no clock of its own. */
	if (frames.fewest_naps == frames.most_naps)
		return (struct polling){ 0 };
	return (struct polling){ .period_ns = (uint64_t)period };
}
