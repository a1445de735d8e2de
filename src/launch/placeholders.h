/* {stage0.capture} and {stageN.KEY} in the words of later stages. Other braces are plain text. */
#ifndef LAUNCH_PLACEHOLDERS_H
#define LAUNCH_PLACEHOLDERS_H

#include "launch/launch.h"

/* Refuses those that no run could fill, and sets needs_capture. */
int placeholders_check(struct launch *launch, struct cbt_error *error);

bool placeholders_in(const char *word);

/* Replaces them within the stage's words. A value is never split or read again. */
int placeholders_fill(struct launch *launch, size_t stage, struct cbt_error *error);

#endif
