#include "session/doctor.h"

#include "kernel/cpu_events.h"
#include "kernel/links.h"
#include "process/host.h"
#include "process/scheduling.h"

#include <sched.h>
#include <string.h>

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

static int try_perf_events(struct kernel *kernel, struct cbt_error *error)
{
	struct cpu_events *events = cpu_events_attach(kernel, 1, error);

	cpu_events_detach(events);
	return events ? 0 : -1;
}

static void log_to_file(void *out, const char *text)
{
	fputs(text, out);
}

static bool check_programs(FILE *out)
{
	bool probes = !host_check_uprobes(NULL);
	struct load_options options = {
		.claim_priority = sched_get_priority_min(SCHED_FIFO),
		.settings = { .roles = probes ? ~0U : 0,
			      .audit_syscalls = true,
			      .audit_faults = true,
			      .whole_thread = true,
			      .events = true,
			      .full_samples = true,
			      .follow_children = true,
			      .sees_syscalls = true,
			      .times_syscalls = true,
			      .has_cycles = true,
			      .has_watch = true,
			      .reads_arguments = true },
		.samples = true,
		.batched_probes = probes && can_batch_uprobes(),
		.log = log_to_file,
		.log_context = out,
	};
	struct cbt_error error;
	struct kernel *kernel = kernel_load(&options, &error);
	bool works = show(out, "BPF programs", !kernel, "the kernel accepts them all", &error);

	if (kernel) {
		works = show(out, "perf events", try_perf_events(kernel, &error),
			     "page faults and samples can be seen", &error);
		if (probes)
			advise(out, "uprobe batches", options.batched_probes,
			       "probes come and go at once",
			       "not in this kernel: removing probes takes about 0.1 s each; Linux "
			       "6.10 has them");
	}
	kernel_free(kernel);
	return works;
}

static void check_throttling(FILE *out, const struct scheduling *scheduling)
{
	bool fair = scheduling->fair_server == FAIR_SERVER_ON;
	char share[96] = "by default 50 ms of every 1000 ms (debugfs is unmounted or unreadable)";
	char advice[512];

	if (fair)
		snprintf(share, sizeof(share), "%g ms of every %g ms",
			 (double)scheduling->fair_runtime_ns / 1e6,
			 (double)scheduling->fair_period_ns / 1e6);
	fair |= scheduling->fair_server == FAIR_SERVER_UNREAD;
	snprintf(advice, sizeof(advice),
		 "on: where real-time threads starve others, the fair server takes %s, whatever "
		 "kernel.sched_rt_runtime_us says; its settings are in "
		 "/sys/kernel/debug/sched/fair_server",
		 share);
	if (fair)
		advise(out, "RT throttling", false, NULL, advice);
	if (!fair || scheduling->rt_limited)
		advise(out, "RT throttling", !scheduling->rt_limited, "off",
		       "on: real-time threads that fill a core are paused "
		       "(kernel.sched_rt_runtime_us)");
}

static void check_preemption(FILE *out, const char *model)
{
	bool switchable = strstr(host_read("/proc/sys/kernel/version").text, "PREEMPT_DYNAMIC");
	char advice[256];

	if (!model) {
		advise(out, "preemption", false, NULL,
		       "cannot be told: neither debugfs, the kernel's log nor its configuration "
		       "says");
		return;
	}
	snprintf(
		advice, sizeof(advice),
		"%s: kernel work, our start-up included, can hold a core for milliseconds; boot %s",
		model, switchable ? "with preempt=full" : "a kernel built with CONFIG_PREEMPT=y");
	advise(out, "preemption", strcmp(model, "none") != 0 && strcmp(model, "voluntary") != 0,
	       model, advice);
}

static void check_tuning(FILE *out)
{
	struct scheduling scheduling = scheduling_now();
	struct short_line governor =
		host_read("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor");

	check_throttling(out, &scheduling);
	check_preemption(out, scheduling.preempt);
	if (*governor.text)
		advise(out, "CPU governor", !strcmp(governor.text, "performance"), "performance",
		       "not `performance`: a callback's time varies with the clock");
}

bool doctor_examine(FILE *out)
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
	advise(out, "uprobes", !host_check_uprobes(&error), "functions can be probed",
	       error.message);
	if (works)
		works = check_programs(out);
	check_tuning(out);
	return works;
}
