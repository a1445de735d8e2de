/* What the pipelines add to a verdict; see docs/streaming.md. */
#ifndef DIAGNOSE_PIPELINES_PIPELINES_H
#define DIAGNOSE_PIPELINES_PIPELINES_H

#include "diagnose/families.h"

struct verdict;

void find_pipeline_problems(const struct inquiry *inquiry, struct verdict *verdict);

#endif
