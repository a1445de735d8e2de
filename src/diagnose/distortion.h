/* Which callbacks are too short or too hot for the probes: for the text and HTML reports. */
#ifndef DIAGNOSE_DISTORTION_H
#define DIAGNOSE_DISTORTION_H

#include "model/names.h"

#define DISTORTION_MAX_SENTENCES 4

/* One for each of the first few, and one that counts the rest. Returns how many. */
size_t distortion_sentences(const struct cbt_snapshot *snapshot,
			    struct long_text sentences[DISTORTION_MAX_SENTENCES]);

#endif
