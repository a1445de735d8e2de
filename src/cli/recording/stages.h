/* Running one stage of a launch, and saying how it went. */
#ifndef CLI_RECORDING_STAGES_H
#define CLI_RECORDING_STAGES_H

#include "cli/recording/recording.h"

struct stage_end {
	int status;	/* what it makes of the launch's exit status */
	bool cancelled; /* no later stage may start */
};

/* Stage 0 starts the recording's trace, and leaves it to be stopped. */
struct stage_end stage_run(struct recording *recording, size_t stage);

/* Says what is wrong with a stage, naming it if there are several. */
void stage_say(const struct launch *launch, size_t stage, const char *text);

/* Puts each stage's command in SNAPSHOT, with the status and values of those that have ended. */
int stages_record(const struct launch *launch, struct cbt_snapshot *snapshot,
		  struct cbt_error *error);

#endif
