#include "format/io/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MAX_LINKS 40

struct walk {
	struct destination *at;
	const struct cbt_render_options *options;
	char rest[PATH_MAX]; /* the path that is left */
	int entry;	     /* what at->name is, not followed */
	int links;
	bool in_planted_folder;
};

static int failure(int code)
{
	errno = code;
	return -1;
}

static bool is_shared(const struct stat *folder)
{
	return folder->st_mode & S_IWOTH ||
	       (folder->st_mode & S_IWGRP && folder->st_mode & S_ISVTX);
}

static bool is_planted(const struct walk *walk, const struct stat *folder, uid_t owner)
{
	if (owner == 0 || owner == geteuid())
		return false;
	return walk->in_planted_folder || (is_shared(folder) && owner != folder->st_uid);
}

static bool is_in_proc(int folder)
{
	struct statfs status;

	return !fstatfs(folder, &status) && status.f_type == PROC_SUPER_MAGIC;
}

/* Goes on from the folder NAME in FROM. */
static int enter(struct destination *at, int from, const char *name, int flags)
{
	int folder = openat(from, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);

	if (folder < 0)
		return -1;
	destination_close(at);
	at->folder = folder;
	return fstat(folder, &at->folder_status);
}

/* Takes the next part off the path, and looks at it. */
static int take_part(struct walk *walk)
{
	struct destination *at = walk->at;
	const char *part = walk->rest + strspn(walk->rest, "/");
	size_t length = strcspn(part, "/");

	if (length > NAME_MAX)
		return failure(ENAMETOOLONG);
	snprintf(at->name, sizeof(at->name), "%.*s", length ? (int)length : 1, length ? part : ".");
	memmove(walk->rest, part + length, strlen(part + length) + 1);
	if (walk->entry >= 0)
		close(walk->entry);
	walk->entry = openat(at->folder, at->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	at->exists = walk->entry >= 0 && !fstat(walk->entry, &at->status);
	at->planted = at->exists && is_planted(walk, &at->folder_status, at->status.st_uid);
	return at->exists || (errno == ENOENT && !*walk->rest) ? 0 : -1;
}

static int follow_link(struct walk *walk)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(walk->entry, "", target, sizeof(target));
	size_t left = strlen(walk->rest);

	if (length <= 0)
		return -1;
	if (++walk->links > MAX_LINKS)
		return failure(ELOOP);
	if (length + left >= PATH_MAX)
		return failure(ENAMETOOLONG);
	walk->at->through_link |= !left;
	memmove(walk->rest + length, walk->rest, left + 1);
	memcpy(walk->rest, target, length);
	return *target == '/' ? enter(walk->at, AT_FDCWD, "/", 0) : 0;
}

/* By name, which wakes an automounter. A link here is in /proc: only the kernel can follow it. */
static int enter_part(struct walk *walk)
{
	const struct cbt_render_options *options = walk->options;
	struct destination *at = walk->at;
	struct stat parent = at->folder_status;
	uid_t owner;

	if (enter(at, at->folder, at->name, S_ISLNK(at->status.st_mode) ? 0 : O_NOFOLLOW))
		return -1;
	owner = at->folder_status.st_uid;
	if (options && !(options->has_owner && options->owner == owner))
		walk->in_planted_folder |= is_planted(walk, &parent, owner);
	return 0;
}

static enum destination_result walk_path(struct walk *walk)
{
	struct destination *at = walk->at;
	int failed = enter(at, AT_FDCWD, *walk->rest == '/' ? "/" : ".", 0);

	while (!failed && !take_part(walk)) {
		bool is_link = at->exists && S_ISLNK(at->status.st_mode);

		if (is_link && at->planted)
			return DESTINATION_PLANTED_LINK;
		if (is_link && !is_in_proc(at->folder)) {
			failed = follow_link(walk);
		} else if (*walk->rest) {
			failed = enter_part(walk);
		} else {
			at->is_open_file = is_link;
			if (is_link && fstatat(at->folder, at->name, &at->status, 0))
				break;
			return DESTINATION_FOUND;
		}
	}
	return DESTINATION_FAILED;
}

enum destination_result destination_find(struct destination *destination, const char *path,
					 const struct cbt_render_options *options)
{
	struct walk walk = { .at = destination, .options = options, .entry = -1 };
	enum destination_result result = DESTINATION_FAILED;

	*destination = (struct destination){ .folder = -1 };
	if (snprintf(walk.rest, sizeof(walk.rest), "%s", path) >= PATH_MAX)
		errno = ENAMETOOLONG;
	else
		result = walk_path(&walk);
	destination->exists &= result == DESTINATION_FOUND;
	if (walk.entry >= 0)
		close(walk.entry);
	return result;
}

void destination_close(struct destination *destination)
{
	if (destination->folder >= 0)
		close(destination->folder);
	destination->folder = -1;
}
