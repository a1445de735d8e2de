/*
 * An LV2 plug-in that passes its input on, and computes for `work` microseconds a call. If `spike`
 * is set, once a second it allocates and computes for that long instead.
 */
#include <lv2/core/lv2.h>
#include <stdlib.h>
#include <string.h>

#include "../programs/harness.h"

enum {
	IN,
	OUT,
	WORK,
	SPIKE,
	PORTS
};

struct burn {
	float *ports[PORTS];
	double rate, frames;
};

static LV2_Handle instantiate(const LV2_Descriptor *descriptor, double rate, const char *bundle,
			      const LV2_Feature *const *features)
{
	struct burn *burn = calloc(1, sizeof(*burn));

	(void)descriptor, (void)bundle, (void)features;
	if (burn)
		burn->rate = rate;
	return burn;
}

static void connect_port(LV2_Handle handle, uint32_t port, void *data)
{
	((struct burn *)handle)->ports[port] = data;
}

static void run(LV2_Handle handle, uint32_t frames)
{
	struct burn *burn = handle;
	float microseconds = *burn->ports[WORK];

	memmove(burn->ports[OUT], burn->ports[IN], frames * sizeof(float));
	burn->frames += frames;
	if (*burn->ports[SPIKE] > 0 && burn->frames >= burn->rate) {
		void *table = malloc(4096);

		KEEP(table);
		free(table);
		microseconds = *burn->ports[SPIKE];
		burn->frames = 0;
	}
	spin((int64_t)microseconds * US);
}

LV2_SYMBOL_EXPORT const LV2_Descriptor *lv2_descriptor(uint32_t index)
{
	static const LV2_Descriptor descriptor = { .URI = "urn:cbtrace:burn",
						   .instantiate = instantiate,
						   .connect_port = connect_port,
						   .run = run,
						   .cleanup = free };

	return index ? NULL : &descriptor;
}
