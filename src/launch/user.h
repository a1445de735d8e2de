/* The user who ran sudo. */
#ifndef LAUNCH_USER_H
#define LAUNCH_USER_H

#include "launch/words.h"

#include <sys/resource.h>
#include <sys/types.h>

#define USER_LIMITS 3

struct user {
	uid_t uid;
	gid_t gid;
	gid_t *groups;
	int group_count;
	struct words variables; /* HOME=... and the like */
	bool has_limits;
	struct rlimit limits[USER_LIMITS]; /* those of their session that real-time work needs */
};

/* False unless this is root under another user's sudo. */
bool user_invoking(uid_t *uid, gid_t *gid);

int user_load(struct user *user, uid_t uid, gid_t gid, struct cbt_error *error);
void user_free(struct user *user);

/* For good, and safe between fork and exec. -1 with errno on failure. */
int user_become(const struct user *user);

#endif
