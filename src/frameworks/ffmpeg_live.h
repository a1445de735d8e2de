/* A transcode has no deadline, and a live stream that lags never sleeps either: evidence decides.
 */
#ifndef FRAMEWORKS_FFMPEG_LIVE_H
#define FRAMEWORKS_FFMPEG_LIVE_H

#include "frameworks/use.h"

bool ffmpeg_was_started_live(const struct process *process);

/* Adds what it finds to the plan. URL is how a demuxer's begins. */
void ffmpeg_look_for_live_signs(struct framework_use *use, const struct stage_sighting *stage,
				const char *url);

bool ffmpeg_filter_keeps_time(const char *name);

#endif
