/* OBS says how many frames it lost, and at which stage. Its scopes say why. */
#ifndef DIAGNOSE_PIPELINES_OBS_H
#define DIAGNOSE_PIPELINES_OBS_H

#include "diagnose/families.h"

/* Takes the late calls of the stages' threads out of PROBLEMS, and adds their losses to FOUND. */
void explain_obs_losses(const struct inquiry *inquiry, const struct pipeline *pipeline,
			problem_list *problems, problem_list *found);

#endif
