#include "format/io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <unistd.h>

static int fail_output(const struct output *output, struct cbt_error *error)
{
	const char *remedy = "choose another path";

	if (errno == ENOENT)
		remedy = "create its folder first";
	else if (errno == ENOSPC || errno == EDQUOT)
		remedy = "free some space";
	return fail(error, "cannot write %s: %m; %s", output->path, remedy);
}

static int fail_planted(const struct output *output, struct cbt_error *error)
{
	return fail(error,
		    "will not write to %s: it is, or leads through, another user's link or FIFO "
		    "in a shared folder; remove it or choose another path",
		    output->path);
}

static bool is_writable(const struct destination *at)
{
	return !faccessat(at->folder, at->name, W_OK, AT_EACCESS);
}

/* The rename would fail too, but only after the trace. */
static bool is_kept_by_sticky_bit(const struct destination *at)
{
	uid_t self = geteuid();

	return at->folder_status.st_mode & S_ISVTX && self != 0 && self != at->status.st_uid &&
	       self != at->folder_status.st_uid;
}

int output_find(struct output *output, const char *path, const struct cbt_render_options *options,
		struct cbt_error *error)
{
	struct destination *at = &output->destination;
	enum destination_result result;

	*output = (struct output){ .path = path };
	result = destination_find(at, path, options);
	if (result == DESTINATION_PLANTED_LINK)
		return fail_planted(output, error);
	if (result == DESTINATION_FAILED)
		return fail_output(output, error);
	if (!at->exists)
		return 0;
	output->is_folder = S_ISDIR(at->status.st_mode);
	if (output->is_folder)
		return fail(error, "cannot write %s: it is a directory; name a file", path);
	output->in_place = at->is_open_file || !S_ISREG(at->status.st_mode);
	if (S_ISBLK(at->status.st_mode))
		return fail(error, "will not write to %s: it is a disk; name a file", path);
	if (output->in_place)
		return at->planted ? fail_planted(output, error) : 0;
	if (is_kept_by_sticky_bit(at))
		return fail(error,
			    "cannot replace %s: it is another user's file in a shared folder; "
			    "choose another path",
			    path);
	return is_writable(at) ? 0 : fail_output(output, error);
}

static bool is_destination(const struct output *output, int fd)
{
	const struct stat *found = &output->destination.status;
	struct stat status;

	return !fstat(fd, &status) && status.st_dev == found->st_dev &&
	       status.st_ino == found->st_ino && status.st_uid == found->st_uid;
}

/* Opening one of these anew would lose its position, and fails for a socket. */
static int standard_stream(const struct output *output)
{
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (is_destination(output, fd))
			return fd;
	return -1;
}

static int open_in_place(const struct output *output)
{
	const struct destination *at = &output->destination;
	int fd = standard_stream(output);

	if (fd >= 0)
		return fcntl(fd, F_DUPFD_CLOEXEC, 0);
	fd = openat(at->folder, at->name,
		    O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY |
			    (at->is_open_file ? 0 : O_NOFOLLOW));
	if (fd < 0 || is_destination(output, fd))
		return fd;
	/* Something else has taken its place since we looked. */
	close(fd);
	errno = ESTALE;
	return -1;
}

/* Whoever planted a file must not get to choose who owns the report, or who can change it. */
static bool inherits_access(const struct destination *at, const struct cbt_render_options *options)
{
	return at->exists &&
	       (!at->planted || (options->has_owner && options->owner == at->status.st_uid));
}

/* Some file systems, such as FAT, have no owners or modes: the report matters more. */
static void set_access(const struct destination *at, const struct cbt_render_options *options,
		       int fd)
{
	bool inherits = inherits_access(at, options);

	if (options->has_owner && !(inherits && at->through_link))
		(void)!fchown(fd, options->owner, options->group);
	else if (inherits)
		(void)!fchown(fd, at->status.st_uid, at->status.st_gid);
	if (inherits)
		fchmod(fd, at->status.st_mode & 0777);
}

/* Its name has no report's extension, so that no collector reads it half written. */
static int open_temporary(struct output *output, const struct cbt_render_options *options)
{
	const struct destination *at = &output->destination;
	uint64_t random;
	int fd;

	if (getrandom(&random, sizeof(random), 0) < 0)
		return -1;
	snprintf(output->temporary, sizeof(output->temporary), ".cbtrace-%016" PRIx64, random);
	fd = openat(at->folder, output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		    inherits_access(at, options) ? 0600 : 0666);
	if (fd < 0)
		output->temporary[0] = '\0';
	else
		set_access(at, options, fd);
	return fd;
}

int output_open(struct output *output, const struct cbt_render_options *options,
		struct cbt_error *error)
{
	int fd = output->in_place ? open_in_place(output) : open_temporary(output, options);

	if (fd < 0)
		return fail_output(output, error);
	output->file = fdopen(fd, "w");
	if (output->file)
		return 0;
	fail_output(output, error);
	close(fd);
	return -1;
}

int output_check(struct output *output, struct cbt_error *error)
{
	static const struct cbt_render_options defaults;

	if (!output->in_place)
		return output_open(output, &defaults, error);
	if (standard_stream(output) < 0 && !is_writable(&output->destination))
		return fail_output(output, error);
	return 0;
}

int output_commit(struct output *output, struct cbt_error *error)
{
	const struct destination *at = &output->destination;
	FILE *file = output->file;

	if (fflush(file) || (!output->in_place && fsync(fileno(file)) && errno != EINVAL))
		return fail_output(output, error);
	output->file = NULL;
	if (fclose(file) ||
	    (!output->in_place && renameat(at->folder, output->temporary, at->folder, at->name)))
		return fail_output(output, error);
	output->temporary[0] = '\0';
	return 0;
}

void output_close(struct output *output)
{
	if (output->file)
		fclose(output->file);
	output->file = NULL;
	if (*output->temporary)
		unlinkat(output->destination.folder, output->temporary, 0);
	destination_close(&output->destination);
}
