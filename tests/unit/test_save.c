#include "in_memory.h"
#include "rich_snapshot.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define OTHER_USER 12345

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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_failed_write_leaves_the_old_file_whole,
						enter_folder, leave_folder),
		cmocka_unit_test_setup_teardown(outputs_are_checked_without_a_trace_left,
						enter_folder, leave_folder),
		cmocka_unit_test_setup_teardown(a_link_stays_a_link_and_its_target_keeps_its_mode,
						enter_folder, leave_folder),
		cmocka_unit_test_setup_teardown(a_fifo_and_an_open_file_are_written_in_place,
						enter_folder, leave_folder),
		cmocka_unit_test_setup_teardown(
			root_gives_files_away_and_distrusts_links_in_shared_folders, enter_folder,
			leave_folder),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
