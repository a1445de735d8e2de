#include "process/host.h"

#include "base/vec.h"
#include "process/scheduling.h"

#include <inttypes.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define BTF_OPTIONS "CONFIG_DEBUG_INFO_BTF=y (which needs CONFIG_DEBUG_INFO_DWARF5=y and pahole)"
#define UPROBE_OPTION "CONFIG_UPROBE_EVENTS=y"

struct short_line host_read(const char *path)
{
	struct short_line line = { "" };
	FILE *file = fopen(path, "re");

	if (!file)
		return line;
	if (!fgets(line.text, sizeof(line.text), file))
		line.text[0] = '\0';
	line.text[strcspn(line.text, "\n")] = '\0';
	fclose(file);
	return line;
}

static bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return !syscall(SYS_capget, &header, data) &&
	       data[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

bool host_grants_admin(void)
{
	return has_capability(CAP_SYS_ADMIN);
}

int host_check_privilege(struct cbt_error *error)
{
	if (host_grants_admin() || (has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
		return 0;
	return fail(error, "no privilege to trace: run cbtrace as root with sudo, or give it "
			   "CAP_BPF, CAP_PERFMON and CAP_SYS_PTRACE");
}

static const char *where_to_get_a_kernel(void)
{
	if (strstr(host_read("/sys/firmware/devicetree/base/model").text, "Raspberry Pi"))
		return ". Raspberry Pi OS's kernels are not: build raspberrypi/linux for arm64 "
		       "that "
		       "way, or use Debian's own arm64 kernel on a board that it supports";
	return ", as the major distributions' are";
}

static bool has_uprobes(void)
{
	return !access("/sys/bus/event_source/devices/uprobe", F_OK);
}

int host_check_uprobes(struct cbt_error *error)
{
	if (has_uprobes())
		return 0;
	return fail(
		error,
		"this kernel has no uprobes, so only `-c cycle` and `-c thread:NAME` work, "
		"without the audits of allocations and locks: boot one built with " UPROBE_OPTION
		"%s",
		where_to_get_a_kernel());
}

/* It names the uprobes too, so that nobody builds a kernel twice. */
int host_check_btf(struct cbt_error *error)
{
	const char *also = has_uprobes() ? "" : " and, to time functions, " UPROBE_OPTION;
	const char *where = where_to_get_a_kernel();

	if (!access(HOST_BTF_PATH, R_OK))
		return 0;
	return fail(error,
		    "this kernel has no BTF (" HOST_BTF_PATH
		    ": %m): boot one built with " BTF_OPTIONS "%s%s",
		    also, where);
}

int host_check_version(struct cbt_error *error)
{
	struct utsname system;
	char *rest;
	long major, minor;

	if (uname(&system))
		return 0;
	major = strtol(system.release, &rest, 10);
	minor = *rest ? strtol(rest + 1, NULL, 10) : 0;
	if (major > 6 || (major == 6 && minor >= 1))
		return 0;
	return fail(error, "Linux %s is too old: boot 6.1 or later", system.release);
}

int host_check(struct cbt_error *error)
{
	if (host_check_privilege(error) || host_check_btf(error) || host_check_version(error))
		return -1;
	/* The first time is slow: better now than in a snapshot. */
	scheduling_now();
	return 0;
}

static void describe_scheduling(host_fact_visitor *visit, void *context)
{
	struct scheduling scheduling = scheduling_now();
	char share[48];

	snprintf(share, sizeof(share), "%" PRIu64 "/%" PRIu64, scheduling.fair_runtime_ns,
		 scheduling.fair_period_ns);
	if (scheduling.fair_server == FAIR_SERVER_ON)
		visit(context, "fair_server", share);
	else if (scheduling.fair_server != FAIR_SERVER_ABSENT)
		visit(context, "fair_server",
		      scheduling.fair_server == FAIR_SERVER_OFF ? "off" : "on");
	if (scheduling.preempt)
		visit(context, "preempt", scheduling.preempt);
}

void host_describe(host_fact_visitor *visit, void *context)
{
	static const struct {
		const char *name, *path;
	} files[] = {
		{ "governor", "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor" },
		{ "rt_runtime_us", "/proc/sys/kernel/sched_rt_runtime_us" },
		{ "rt_period_us", "/proc/sys/kernel/sched_rt_period_us" },
		{ "preempt_rt", "/sys/kernel/realtime" },
	};
	struct utsname system;
	char cpus[24];

	visit(context, "cbtrace", CBTRACE_VERSION);
	if (!uname(&system)) {
		visit(context, "kernel", system.release);
		visit(context, "architecture", system.machine);
	}
	snprintf(cpus, sizeof(cpus), "%ld", sysconf(_SC_NPROCESSORS_ONLN));
	visit(context, "cpus", cpus);
	for (size_t i = 0; i < ARRAY_LENGTH(files); i++) {
		struct short_line value = host_read(files[i].path);

		if (*value.text)
			visit(context, files[i].name, value.text);
	}
	describe_scheduling(visit, context);
}

void host_describe_limits(int pid, host_fact_visitor *visit, void *context)
{
	static const struct {
		const char *name, *label;
	} limits[] = {
		{ "rlimit_rtprio", "Max realtime priority" },
		{ "rlimit_rttime", "Max realtime timeout" },
		{ "rlimit_memlock", "Max locked memory" },
	};
	char path[32], line[128], value[32];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/limits", pid);
	file = fopen(path, "re");
	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		for (size_t i = 0; i < ARRAY_LENGTH(limits); i++) {
			size_t length = strlen(limits[i].label);

			if (!strncmp(line, limits[i].label, length) &&
			    sscanf(line + length, "%31s", value) == 1)
				visit(context, limits[i].name, value);
		}
	}
	fclose(file);
}
