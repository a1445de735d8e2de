/* What has not hurt yet: little headroom, no priority, unsafe work. */
#ifndef DIAGNOSE_RISKS_H
#define DIAGNOSE_RISKS_H

#include "diagnose/coverage.h"
#include "diagnose/families.h"

/* Leaves out what is among the PROBLEMS already. */
void find_risks(const struct inquiry *inquiry, const struct coverage *coverage,
		const problem_list *problems, problem_list *risks);

#endif
