#include "in_memory.h"
#include "rich_snapshot.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define OTHER_USER 12345
#define STRANGER 23456

static struct cbt_snapshot *snapshot;
static struct cbt_error error;

/* Each test runs in a folder of its own, and must leave in it only what it removes itself. */
static int enter_folder(void **state)
{
	*state = strdup("/tmp/cbtrace-test-XXXXXX");
	snapshot = rich_snapshot(1);
	return mkdtemp(*state) ? chdir(*state) : -1;
}

static int leave_folder(void **state)
{
	int result = rmdir(*state);

	cbt_snapshot_free(snapshot);
	free(*state);
	return result;
}

static struct stat take_away(const char *path)
{
	struct stat status;

	assert_int_equal(lstat(path, &status), 0);
	assert_int_equal(unlink(path), 0);
	return status;
}

static void a_failed_write_leaves_the_old_file_whole(void **state)
{
	struct rlimit usual, small;
	struct cbt_snapshot *old;
	int result;

	(void)state;
	assert_int_equal(cbt_snapshot_save(snapshot, NULL, "a.CBT", NULL), 0);
	getrlimit(RLIMIT_FSIZE, &usual);
	small = (struct rlimit){ 100, usual.rlim_max };
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &small);
	result = cbt_snapshot_save(snapshot, NULL, "a.CBT", &error);
	setrlimit(RLIMIT_FSIZE, &usual);
	assert_int_equal(result, -1);
	assert_contains(error.message, "cannot write a.CBT: File too large");
	old = cbt_snapshot_load("a.CBT", 0, NULL);
	assert_same_report(snapshot, old, "json");
	cbt_snapshot_free(old);
	take_away("a.CBT");
}

static void outputs_are_checked_without_a_trace_left(void **state)
{
	(void)state;
	assert_int_equal(mkdir("d.json", 0700), 0);
	assert_int_equal(cbt_check_output("a.csv.gz", NULL), 0);
	assert_int_equal(cbt_check_output("a.xml", &error), -1);
	assert_int_equal(error.status, CBT_BAD_USAGE);
	assert_int_equal(cbt_check_output("missing/a.json", &error), -1);
	assert_contains(error.message, "create its folder");
	assert_int_equal(cbt_check_output("d.json", &error), -1);
	assert_contains(error.message, "directory");
	assert_int_equal(rmdir("d.json"), 0);
}

static void a_link_stays_a_link_and_its_target_keeps_its_mode(void **state)
{
	struct stat target;

	(void)state;
	close(creat("target", 0640));
	assert_int_equal(symlink("target", "link.json"), 0);
	assert_int_equal(cbt_snapshot_save(snapshot, NULL, "link.json", NULL), 0);
	assert_true(S_ISLNK(take_away("link.json").st_mode));
	target = take_away("target");
	assert_true(target.st_size > 1000);
	assert_int_equal(target.st_mode & 0707, 0600);
}

static void a_fifo_and_an_open_file_are_written_in_place(void **state)
{
	struct cbt_render_options csv = { .format = format_named("csv") };
	int fifo, file = open("log", O_RDWR | O_CREAT, 0600);
	char text[8] = "", path[32];

	(void)state;
	assert_int_equal(mkfifo("pipe.csv", 0600), 0);
	assert_int_equal(cbt_check_output("pipe.csv", NULL), 0);
	fifo = open("pipe.csv", O_RDONLY | O_NONBLOCK);
	assert_int_equal(cbt_snapshot_save(snapshot, NULL, "pipe.csv", NULL), 0);
	assert_int_equal(read(fifo, text, 3), 3);
	assert_string_equal(text, "id,");
	assert_true(S_ISFIFO(take_away("pipe.csv").st_mode));

	assert_int_equal(write(file, "old\n", 4), 4);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	assert_int_equal(cbt_snapshot_save(snapshot, &csv, path, NULL), 0);
	assert_int_equal(pread(file, text, 7, 0), 7);
	assert_string_equal(text, "old\nid,");
	take_away("log");
	close(fifo);
	close(file);
}

static void root_gives_files_away_and_distrusts_links_in_shared_folders(void **state)
{
	struct cbt_render_options options = { 0 };

	(void)state;
	if (geteuid())
		skip();
	assert_int_equal(cbt_render_options_set(&options, "owner", "12345:54321", NULL), 0);
	assert_int_equal(cbt_snapshot_save(snapshot, &options, "a.json", NULL), 0);
	assert_int_equal(take_away("a.json").st_uid, OTHER_USER);

	assert_int_equal(chmod(".", 01777), 0);
	assert_int_equal(symlink("elsewhere", "link.json"), 0);
	assert_int_equal(lchown("link.json", OTHER_USER, OTHER_USER), 0);
	assert_int_equal(cbt_snapshot_save(snapshot, &options, "link.json", &error), -1);
	assert_contains(error.message, "another user's link");
	take_away("link.json");
}

static void plant_file(const char *path, uid_t owner)
{
	close(creat(path, 0600));
	assert_int_equal(chmod(path, 0666), 0);
	assert_int_equal(chown(path, owner, owner), 0);
}

static void plant_link(const char *target, const char *path, uid_t owner)
{
	assert_int_equal(symlink(target, path), 0);
	assert_int_equal(lchown(path, owner, owner), 0);
}

static void assert_saved_as(const struct cbt_render_options *options, const char *path,
			    const char *file, uid_t owner, mode_t mode)
{
	struct stat status;

	assert_int_equal(cbt_snapshot_save(snapshot, options, path, NULL), 0);
	status = take_away(file);
	assert_true(status.st_size > 1000);
	assert_int_equal(status.st_uid, owner);
	assert_int_equal(status.st_mode & 0777, mode);
}

static void assert_not_followed(const struct cbt_render_options *options, const char *path)
{
	assert_int_equal(cbt_snapshot_save(snapshot, options, path, &error), -1);
	assert_contains(error.message, "another user's link or FIFO");
}

static const struct cbt_render_options under_sudo = { .has_owner = true, .owner = OTHER_USER };
static const mode_t shared_modes[] = { 01777, 0777, 01770 };

static void a_planted_file_passes_on_neither_its_owner_nor_its_mode(void **state)
{
	(void)state;
	if (geteuid())
		skip();
	plant_link("a.json", "link.json", 0);
	for (size_t i = 0; i < ARRAY_LENGTH(shared_modes); i++) {
		assert_int_equal(chmod(".", shared_modes[i]), 0);
		plant_file("a.json", STRANGER);
		assert_saved_as(NULL, "a.json", "a.json", 0, 0644);
		plant_file("a.json", STRANGER);
		assert_saved_as(&under_sudo, "a.json", "a.json", OTHER_USER, 0644);
		plant_file("a.json", STRANGER);
		assert_saved_as(&under_sudo, "link.json", "a.json", OTHER_USER, 0644);
		plant_file("a.json", OTHER_USER);
		assert_saved_as(&under_sudo, "a.json", "a.json", OTHER_USER, 0666);
	}
	assert_int_equal(chmod(".", 0775), 0);
	plant_file("a.json", STRANGER);
	assert_saved_as(NULL, "a.json", "a.json", STRANGER, 0666);
	take_away("link.json");
}

static void a_planted_link_or_fifo_is_refused_anywhere_in_the_path(void **state)
{
	(void)state;
	if (geteuid())
		skip();
	plant_link(".", "folder", STRANGER);
	plant_link("folder/a.json", "ours.json", 0);
	assert_int_equal(mkfifo("pipe.json", 0666), 0);
	assert_int_equal(chown("pipe.json", STRANGER, STRANGER), 0);
	for (size_t i = 0; i < ARRAY_LENGTH(shared_modes); i++) {
		assert_int_equal(chmod(".", shared_modes[i]), 0);
		assert_int_equal(cbt_check_output("folder/a.json", NULL), -1);
		assert_int_equal(cbt_check_output("pipe.json", NULL), -1);
		assert_not_followed(NULL, "folder/a.json");
		assert_not_followed(&under_sudo, "ours.json");
		assert_not_followed(NULL, "pipe.json");
	}
	assert_int_equal(chmod(".", 0755), 0);
	assert_saved_as(NULL, "ours.json", "a.json", 0, 0644);
	take_away("folder");
	take_away("ours.json");
	take_away("pipe.json");
}

static void a_planted_folder_is_trusted_only_for_the_user_who_ran_sudo(void **state)
{
	(void)state;
	if (geteuid())
		skip();
	assert_int_equal(chmod(".", 01777), 0);
	assert_int_equal(mkdir("theirs", 0755), 0);
	assert_int_equal(chown("theirs", OTHER_USER, OTHER_USER), 0);
	plant_link("../b.json", "theirs/link.json", OTHER_USER);
	assert_not_followed(NULL, "theirs/link.json");
	assert_int_equal(cbt_check_output("theirs/link.json", NULL), 0);
	assert_saved_as(&under_sudo, "theirs/link.json", "b.json", OTHER_USER, 0644);
	plant_file("theirs/a.json", OTHER_USER);
	assert_saved_as(NULL, "theirs/a.json", "theirs/a.json", 0, 0644);
	take_away("theirs/link.json");
	assert_int_equal(rmdir("theirs"), 0);
}

static void a_user_hears_at_once_that_a_sticky_folder_keeps_anothers_file(void **state)
{
	int result;

	(void)state;
	if (geteuid())
		skip();
	assert_int_equal(chmod(".", 01777), 0);
	plant_file("a.json", STRANGER);
	assert_int_equal(seteuid(OTHER_USER), 0);
	result = cbt_check_output("a.json", &error);
	assert_int_equal(seteuid(0), 0);
	assert_int_equal(result, -1);
	assert_contains(error.message, "another user's file");
	take_away("a.json");
}

static void paths_lead_where_the_kernel_would_take_them(void **state)
{
	(void)state;
	assert_int_equal(symlink("loop.json", "loop.json"), 0);
	assert_int_equal(cbt_check_output("loop.json", &error), -1);
	assert_contains(error.message, "symbolic links");
	take_away("loop.json");
	assert_int_equal(cbt_check_output("/dev/null/a.json", &error), -1);
	assert_contains(error.message, "Not a directory");
	assert_int_equal(cbt_check_output("./", &error), -1);
	assert_contains(error.message, "it is a directory");
	assert_saved_as(NULL, "/proc/self/cwd//./a.json", "a.json", geteuid(), 0644);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_FOLDER(a_failed_write_leaves_the_old_file_whole),
		IN_FOLDER(outputs_are_checked_without_a_trace_left),
		IN_FOLDER(a_link_stays_a_link_and_its_target_keeps_its_mode),
		IN_FOLDER(a_fifo_and_an_open_file_are_written_in_place),
		IN_FOLDER(root_gives_files_away_and_distrusts_links_in_shared_folders),
		IN_FOLDER(a_planted_file_passes_on_neither_its_owner_nor_its_mode),
		IN_FOLDER(a_planted_link_or_fifo_is_refused_anywhere_in_the_path),
		IN_FOLDER(a_planted_folder_is_trusted_only_for_the_user_who_ran_sudo),
		IN_FOLDER(a_user_hears_at_once_that_a_sticky_folder_keeps_anothers_file),
		IN_FOLDER(paths_lead_where_the_kernel_would_take_them),
	};

	umask(022);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
