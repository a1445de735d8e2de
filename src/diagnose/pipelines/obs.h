/* OBS says how many frames it lost, and at which stage. Its scopes say why. */
#ifndef DIAGNOSE_PIPELINES_OBS_H
#define DIAGNOSE_PIPELINES_OBS_H

#include "diagnose/families.h"
#include "diagnose/verdict.h"

/* Takes the late calls of its scopes out of the problems, and adds its losses to FOUND. */
void explain_obs_losses(const struct inquiry *inquiry, const struct pipeline *pipeline,
			struct verdict *verdict, problem_list *found);

#endif
