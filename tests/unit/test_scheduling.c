/* What we make of kernels that we do not run on, from made-up trees of /proc and /sys. */
#include "process/scheduling.h"

#include <ftw.h>
#include <limits.h>
#include <linux/btf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <cmocka.h>

#define VERSION "/proc/sys/kernel/version"
#define RELEASE "/proc/sys/kernel/osrelease"
#define RT_RUNTIME "/proc/sys/kernel/sched_rt_runtime_us"
#define FAIR "/sys/kernel/debug/sched/fair_server"

static char root[64];

static int make_root(void **state)
{
	(void)state;
	snprintf(root, sizeof(root), "/tmp/cbtrace-scheduling-XXXXXX");
	return mkdtemp(root) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

static int remove_root(void **state)
{
	(void)state;
	return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static FILE *create(const char *name)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s%s", root, name);
	for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	file = fopen(path, "w");
	assert_non_null(file);
	return file;
}

static void put(const char *name, const char *text)
{
	FILE *file = create(name);

	fprintf(file, "%s\n", text);
	fclose(file);
}

static void put_btf(const char *first, const char *second)
{
	struct btf_header header = { .magic = BTF_MAGIC, .hdr_len = sizeof(header) };
	FILE *file = create("/sys/kernel/btf/vmlinux");

	fwrite(&header, sizeof(header), 1, file);
	fprintf(file, "%c%s%c%s%c", 0, first, 0, second, 0);
	fclose(file);
}

static struct scheduling look(void)
{
	struct kernel_traits traits = kernel_traits_read(root);

	return scheduling_read(root, &traits);
}

static const char *preempt(void)
{
	return look().preempt ?: "unknown";
}

static void finds_the_model_of_a_dynamic_kernel(void **state)
{
	(void)state;
	put(VERSION, "#1 SMP PREEMPT_DYNAMIC Debian");
	put(RELEASE, "6.1.0-9");
	put("/proc/cmdline", "quiet");
	assert_string_equal(preempt(), "unknown");
	put("/boot/config-6.1.0-9", "CONFIG_PREEMPT_BUILD=y\n# CONFIG_PREEMPT_NONE is not set\n"
				    "CONFIG_PREEMPT_VOLUNTARY=y\n# CONFIG_PREEMPT is not set\n"
				    "CONFIG_PREEMPTION=y");
	assert_string_equal(preempt(), "voluntary");
	put("/proc/cmdline",
	    "preempt=none preempt=full x.preempt=none preempt=fuller -- preempt=none");
	assert_string_equal(preempt(), "full");
	put("/proc/cmdline", "preempt=none");
	assert_string_equal(preempt(), "none");
	put("/proc/cmdline", "preempt=lazy");
	assert_string_equal(preempt(), "unknown");
	put("/dev/kmsg", "6,90,64920,-;Dynamic Preempt: voluntary");
	assert_string_equal(preempt(), "voluntary");
	put("/sys/kernel/debug/sched/preempt", "none voluntary full (lazy) ");
	assert_string_equal(preempt(), "lazy");
}

static void finds_the_model_of_a_fixed_kernel(void **state)
{
	(void)state;
	put(VERSION, "#1 SMP Debian");
	put("/proc/cmdline", "preempt=full");
	assert_string_equal(preempt(), "unknown");
	put("/proc/config.gz", "CONFIG_PREEMPT_NONE_BUILD=y\nCONFIG_PREEMPT_NONE=y");
	assert_string_equal(preempt(), "none");
	put(VERSION, "#1 SMP PREEMPT_RT Debian");
	put("/sys/kernel/debug/sched/preempt", "(full) lazy ");
	assert_string_equal(preempt(), "rt");
}

static void finds_the_fair_server(void **state)
{
	(void)state;
	put(RELEASE, "6.9.12");
	assert_int_equal(look().fair_server, FAIR_SERVER_ABSENT);
	put(RELEASE, "6.12.0-rpi");
	assert_int_equal(look().fair_server, FAIR_SERVER_UNREAD);
	put_btf("rq", "unfair_server");
	assert_int_equal(look().fair_server, FAIR_SERVER_ABSENT);
	put(RELEASE, "5.14.0-backports");
	put_btf("rq", "fair_server");
	assert_int_equal(look().fair_server, FAIR_SERVER_UNREAD);
	put(FAIR "/cpu0/runtime", "0");
	put(FAIR "/cpu0/period", "1000000000");
	assert_int_equal(look().fair_server, FAIR_SERVER_OFF);
	put(FAIR "/cpu1/runtime", "");
	assert_int_equal(look().fair_server, FAIR_SERVER_UNREAD);
	put(FAIR "/cpu1/runtime", "1000000");
	put(FAIR "/cpu1/period", "10000000");
	put(FAIR "/cpu2/runtime", "50000000");
	put(FAIR "/cpu2/period", "1000000000");
	assert_int_equal(look().fair_server, FAIR_SERVER_ON);
	assert_int_equal(look().fair_runtime_ns, 1000000);
	assert_int_equal(look().fair_period_ns, 10000000);
}

static void knows_when_the_sysctl_counts(void **state)
{
	(void)state;
	put("/proc/sys/kernel/sched_rt_period_us", "1000000");
	put(RT_RUNTIME, "950000");
	put_btf("rq", "fair_server");
	assert_false(look().rt_limited);
	put_btf("rt_throttled", "fair_server");
	assert_true(look().rt_limited);
	put(RT_RUNTIME, "1000000");
	assert_false(look().rt_limited);
	put(RT_RUNTIME, "-1");
	assert_false(look().rt_limited);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(finds_the_model_of_a_dynamic_kernel, make_root,
						remove_root),
		cmocka_unit_test_setup_teardown(finds_the_model_of_a_fixed_kernel, make_root,
						remove_root),
		cmocka_unit_test_setup_teardown(finds_the_fair_server, make_root, remove_root),
		cmocka_unit_test_setup_teardown(knows_when_the_sysctl_counts, make_root,
						remove_root),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
