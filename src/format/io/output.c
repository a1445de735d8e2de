#include "format/io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/random.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MAX_LINKS 40

static int fail_output(const struct output *output, struct cbt_error *error)
{
	const char *remedy = "choose another path";

	if (errno == ENOENT)
		remedy = "create its folder first";
	else if (errno == ENOSPC || errno == EDQUOT)
		remedy = "free some space";
	return fail(error, "cannot write %s: %m; %s", output->path, remedy);
}

/* Up to and including the last slash. */
static int folder_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash + 1 - path) : 0;
}

/* In a folder such as /tmp, anyone could have put a link or a FIFO there for root to write to. */
static bool is_planted(const char *folder, const struct stat *entry)
{
	struct stat status;

	return !stat(folder, &status) && (status.st_mode & S_ISVTX) && (status.st_mode & S_IWOTH) &&
	       entry->st_uid != geteuid() && entry->st_uid != status.st_uid;
}

static bool is_in_proc(const char *folder)
{
	struct statfs status;

	return !statfs(folder, &status) && status.f_type == PROC_SUPER_MAGIC;
}

static int follow_link(char *path)
{
	char target[PATH_MAX];
	ssize_t length = readlink(path, target, sizeof(target));
	int kept;

	if (length <= 0)
		return -1;
	kept = target[0] == '/' ? 0 : folder_length(path);
	if (kept + length >= PATH_MAX) {
		errno = ENAMETOOLONG;
		return -1;
	}
	memcpy(path + kept, target, length);
	path[kept + length] = '\0';
	return 0;
}

static int resolve(struct output *output, struct cbt_error *error)
{
	char folder[PATH_MAX + 1], *path = output->resolved;

	for (int links = 0; links < MAX_LINKS; links++) {
		output->exists = !lstat(path, &output->status);
		if (!output->exists)
			return errno == ENOENT ? 0 : fail_output(output, error);
		if (S_ISREG(output->status.st_mode) || S_ISDIR(output->status.st_mode))
			return 0;
		snprintf(folder, sizeof(folder), "%.*s.", folder_length(path), path);
		if (is_planted(folder, &output->status))
			return fail(error,
				    "will not write to %s: it is another user's link or FIFO "
				    "in a shared folder; remove it or choose another path",
				    output->path);
		/* /dev/stdout leads to a link in /proc, which stands for an open file. */
		output->in_place = !S_ISLNK(output->status.st_mode) || is_in_proc(folder);
		if (output->in_place)
			return stat(path, &output->status) ? fail_output(output, error) : 0;
		output->through_link = true;
		if (follow_link(path))
			return fail_output(output, error);
	}
	errno = ELOOP;
	return fail_output(output, error);
}

int output_find(struct output *output, const char *path, struct cbt_error *error)
{
	*output = (struct output){ .path = path };
	if (snprintf(output->resolved, PATH_MAX, "%s", path) >= PATH_MAX)
		return fail(error, "the output's path is too long; choose a shorter one");
	if (resolve(output, error))
		return -1;
	if (output->exists && S_ISDIR(output->status.st_mode))
		return fail(error, "cannot write %s: it is a directory; name a file", path);
	if (output->exists && S_ISBLK(output->status.st_mode))
		return fail(error, "will not write to %s: it is a disk; name a file", path);
	if (output->exists && !output->in_place && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS))
		return fail_output(output, error);
	return 0;
}

/* Opening one of these anew would lose its position, and fails for a socket. */
static int standard_stream(const struct output *output)
{
	struct stat status;

	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (!fstat(fd, &status) && status.st_dev == output->status.st_dev &&
		    status.st_ino == output->status.st_ino)
			return fd;
	return -1;
}

static int open_in_place(const struct output *output)
{
	int fd = standard_stream(output);

	if (fd >= 0)
		return fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return open(output->resolved, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
}

/* Its name has no report's extension, so that no collector reads it half written. */
static int open_temporary(struct output *output)
{
	uint64_t random;

	if (getrandom(&random, sizeof(random), 0) < 0)
		return -1;
	snprintf(output->temporary, sizeof(output->temporary), "%.*s.cbtrace-%016" PRIx64,
		 folder_length(output->resolved), output->resolved, random);
	return open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		    output->exists ? 0600 : 0666);
}

/* Some file systems, such as FAT, have no owners or modes: the report matters more. */
static void set_access(const struct output *output, const struct cbt_render_options *options,
		       int fd)
{
	if (options->has_owner && !(output->exists && output->through_link))
		(void)!fchown(fd, options->owner, options->group);
	else if (output->exists)
		(void)!fchown(fd, output->status.st_uid, output->status.st_gid);
	if (output->exists)
		fchmod(fd, output->status.st_mode & 0777);
}

int output_open(struct output *output, const struct cbt_render_options *options,
		struct cbt_error *error)
{
	int fd = output->in_place ? open_in_place(output) : open_temporary(output);

	if (fd < 0)
		return fail_output(output, error);
	if (!output->in_place)
		set_access(output, options, fd);
	output->file = fdopen(fd, "w");
	if (output->file)
		return 0;
	fail_output(output, error);
	close(fd);
	output_discard(output);
	return -1;
}

int output_check(struct output *output, struct cbt_error *error)
{
	static const struct cbt_render_options defaults;

	if (output->in_place) {
		if (standard_stream(output) < 0 &&
		    faccessat(AT_FDCWD, output->path, W_OK, AT_EACCESS))
			return fail_output(output, error);
		return 0;
	}
	if (output_open(output, &defaults, error))
		return -1;
	output_discard(output);
	return 0;
}

int output_commit(struct output *output, struct cbt_error *error)
{
	FILE *file = output->file;

	if (!fflush(file) && (output->in_place || !fsync(fileno(file)) || errno == EINVAL)) {
		output->file = NULL;
		if (!fclose(file) &&
		    (output->in_place || !rename(output->temporary, output->resolved)))
			return 0;
	}
	fail_output(output, error);
	output_discard(output);
	return -1;
}

void output_discard(struct output *output)
{
	if (output->file)
		fclose(output->file);
	output->file = NULL;
	if (!output->in_place)
		unlink(output->temporary);
}
