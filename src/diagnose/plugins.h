/* Puts a plug-in's name on a problem that lies in its code, where no node of its own tells. */
#ifndef DIAGNOSE_PLUGINS_H
#define DIAGNOSE_PLUGINS_H

#include "diagnose/problem.h"

/* How many samples of all late calls fell in each plug-in, beyond its usual share. */
struct plugin_samples {
	struct table counts; /* of double, by its plugin_code */
	double all;
};

void plugin_samples_count(struct plugin_samples *samples, const struct cbt_snapshot *snapshot,
			  struct texts *texts);

/* Once a family has explained STALL. */
void blame_plugin(struct problem *problem, const struct stall *stall,
		  const struct plugin_samples *samples);

/* The same for a problem that GLITCH's chain of waits has explained. */
void blame_plugin_of_glitch(struct problem *problem, const struct stall *stall,
			    const struct glitch *glitch, const struct plugin_samples *samples);

#endif
