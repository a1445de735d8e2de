/* What to launch: the stages, their surroundings, and what to look for in their output. */
#ifndef LAUNCH_LAUNCH_H
#define LAUNCH_LAUNCH_H

#include "base/vec.h"
#include "launch/user.h"

#include <regex.h>
#include <signal.h>
#include <stdint.h>

/* The statuses that a launch adds to those of its commands. */
enum {
	LAUNCH_FAILED = 125,
	LAUNCH_CANNOT_RUN = 126,
	LAUNCH_NOT_FOUND = 127,
	LAUNCH_SIGNALLED = 128,
};

enum pattern_kind {
	PATTERN_START = 1,
	PATTERN_STOP = 2,
	PATTERN_MARK = 4,
	PATTERN_SCRAPE = 8,
};

struct pattern {
	enum pattern_kind kind;
	char *key; /* PATTERN_SCRAPE only */
	regex_t *regex;
};

struct launch_stage {
	struct words words; /* with placeholders until they are filled */
	int status;	    /* as a shell gives it; -1 until it has ended */
	char **values;	    /* by pattern; NULL where nothing was scraped */
	uint64_t skipped_lines;
};

struct launch {
	VEC(struct launch_stage) stages; /* the first is the traced command */
	VEC(struct pattern) patterns;
	const char *folder;	/* or NULL */
	struct words variables; /* K=V, as asked for */
	bool keep_root;
	uint64_t grace_ns;
	int output_fd;			/* where the commands' standard output goes */
	sigset_t signal_mask;		/* the one that the commands start with */
	struct rlimit descriptor_limit; /* likewise */
	const char *capture;		/* what {stage0.capture} stands for */

	/* Set by launch_prepare. */
	bool switches_user, needs_capture;
	struct user user;
	struct words environment;
};

/*
 * Notes the signal mask and the descriptor limit for the commands to inherit, so call it before
 * changing either. Makes room for the first stage, whose words the caller adds.
 */
int launch_init(struct launch *launch, struct cbt_error *error);
void launch_free(struct launch *launch);

int launch_add_stage(struct launch *launch, const char *command, struct cbt_error *error);
int launch_add_variable(struct launch *launch, const char *setting, struct cbt_error *error);

/* Checks the placeholders and chooses the user and the environment. Starts nothing. */
int launch_prepare(struct launch *launch, struct cbt_error *error);

#endif
