#include "collect/recording.h"

void recording_free(struct recording *recording)
{
	if (!recording)
		return;
	accumulator_free(recording->measured);
	VEC_FREE(&recording->nodes);
	VEC_FREE(&recording->callbacks);
	VEC_FREE(&recording->idle_roots);
	VEC_FREE(&recording->sites);
	VEC_FREE(&recording->open_calls);
	VEC_FREE(&recording->stacks);
	roster_free(&recording->roster);
	VEC_FREE(&recording->warnings);
	free(recording);
}
