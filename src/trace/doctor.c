/* What this kernel and these privileges allow, found by trying. */
#include "trace/trace.h"

#include <linux/perf_event.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

static bool show(FILE *out, const char *subject, int result, const char *good,
		 const struct cbt_error *error)
{
	fprintf(out, "%-5s %-14s %s\n", result ? "FAIL" : "ok", subject,
		result ? error->message : good);
	return !result;
}

static void advise(FILE *out, const char *subject, bool fine, const char *good, const char *advice)
{
	fprintf(out, "%-5s %-14s %s\n", fine ? "ok" : "note", subject, fine ? good : advice);
}

static int try_perf_events(const struct kernel *kernel, struct cbt_error *error)
{
	struct perf_event_attr event = { .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_PAGE_FAULTS,
					 .sample_period = 1 };
	int link = link_perf_event(kernel_program(kernel, "on_fault"), &event, 0, -1, 0);

	if (link < 0)
		return fail(error,
			    "%m: lower kernel.perf_event_paranoid to 2, or use --audit none");
	close(link);
	return 0;
}

static void log_to_file(void *out, const char *text)
{
	fputs(text, out);
}

static bool check_programs(FILE *out)
{
	struct kernel_wishes wishes = {
		.settings = { .audit_syscalls = true,
			      .audit_faults = true,
			      .audit_calls = true,
			      .sees_syscalls = true,
			      .has_cycles = true,
			      .has_watch = true,
			      .has_functions = true,
			      .has_scopes = true,
			      .has_extras = true },
		.probes = true,
		.samples = true,
		.batched_probes = can_batch_uprobes(),
		.log = log_to_file,
		.log_context = out,
	};
	struct cbt_error error;
	struct kernel *kernel = kernel_load(&wishes, &error);
	bool works = show(out, "BPF programs", !kernel, "the kernel accepts them all", &error);

	if (kernel) {
		works = show(out, "perf events", try_perf_events(kernel, &error),
			     "page faults and samples can be seen", &error);
		advise(out, "uprobe batches", wishes.batched_probes, "probes come and go at once",
		       "not in this kernel: removing probes takes about 0.1 s each; Linux 6.10 has "
		       "them");
	}
	kernel_free(kernel);
	return works;
}

static bool is_never_preempted(void)
{
	char options[4096] = "";
	FILE *file = fopen("/proc/cmdline", "re");
	struct utsname system;

	if (file) {
		options[fread(options, 1, sizeof(options) - 1, file)] = '\0';
		fclose(file);
	}
	return strstr(options, "preempt=none") ||
	       (!uname(&system) && !strstr(system.version, "PREEMPT"));
}

static void check_tuning(FILE *out)
{
	struct short_line runtime = host_read("/proc/sys/kernel/sched_rt_runtime_us");
	struct short_line period = host_read("/proc/sys/kernel/sched_rt_period_us");
	struct short_line governor =
		host_read("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor");

	advise(out, "RT throttling",
	       !strcmp(runtime.text, "-1") || !strcmp(runtime.text, period.text), "off",
	       "on: real-time threads that fill a core are paused (kernel.sched_rt_runtime_us)");
	if (is_never_preempted())
		advise(out, "preemption", false, NULL,
		       "none: kernel work, our start-up included, can hold a core for "
		       "milliseconds; boot with preempt=full");
	if (*governor.text)
		advise(out, "CPU governor", !strcmp(governor.text, "performance"), "performance",
		       "not `performance`: a callback's time varies with the clock");
}

bool cbt_doctor(FILE *out)
{
	struct cbt_error error;
	bool works = show(out, "kernel", host_check_version(&error),
			  host_read("/proc/sys/kernel/osrelease").text, &error);

	works &= show(out, "BTF", host_check_btf(&error), "present", &error);
	works &= show(out, "privilege", host_check_privilege(&error), "enough to load BPF programs",
		      &error);
	if (strstr(host_read("/sys/kernel/security/lockdown").text, "[confidentiality]"))
		works = show(out, "lockdown",
			     fail(&error,
				  "BPF may not read kernel memory: boot with lockdown=integrity"),
			     NULL, &error);
	advise(out, "uprobes", uprobe_event_type() >= 0, "functions can be probed",
	       "missing (CONFIG_UPROBE_EVENTS): only `cycle` and `thread:` will work");
	if (works)
		works = check_programs(out);
	check_tuning(out);
	return works;
}
