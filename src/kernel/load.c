#include "kernel/kernel.h"

#include "kernel/large_maps.h"
#include "kernel/links.h"
#include "process/syscalls.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#define FIRST_PID_NAMESPACE 0xEFFFFFFCU
#define VERIFIER_LOG_BYTES ((16 << 20) - 1) /* touched only after a refusal */

/* libbpf has one log function for the whole process. */
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static const struct load_options *log_options;

static void log_if_debugging(const struct load_options *options, const char *text)
{
	if (getenv("CBTRACE_DEBUG"))
		options->log(options->log_context, text);
}

PRINTF_LIKE(2, 0)
static int log_warning(enum libbpf_print_level level, const char *format, va_list args)
{
	char *text;

	if (level != LIBBPF_WARN || vasprintf(&text, format, args) < 0)
		return 0;
	log_if_debugging(log_options, text);
	free(text);
	return 0;
}

static bool lists_word(const char *list, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = strstr(list, word); at; at = strstr(at + 1, word))
		if (at[-1] == ' ' && at[length] == ' ')
			return true;
	return false;
}

static void classify_syscalls(struct control *control)
{
	static const char waits[] =
		" read readv recvfrom recvmsg recvmmsg ioctl mq_timedreceive io_uring_enter futex"
		" futex_waitv poll ppoll select pselect6 epoll_wait epoll_pwait epoll_pwait2"
		" nanosleep clock_nanosleep semop semtimedop msgrcv rt_sigtimedwait rt_sigsuspend"
		" pause ";
	static const char with_descriptor[] =
		" read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 recvfrom"
		" recvmsg recvmmsg sendto sendmsg sendmmsg sendfile ioctl mq_timedreceive"
		" io_uring_enter close fstat lseek connect accept accept4 fcntl flock fsync"
		" fdatasync ftruncate fallocate getdents64 ";

	for (unsigned number = 0; number < SYSCALL_NUMBERS; number++) {
		const char *name = syscall_name(number, false);

		if (name && lists_word(waits, name))
			control->syscall_classes[number] |= SYSCALL_WAITS;
		if (name && lists_word(with_descriptor, name))
			control->syscall_classes[number] |= SYSCALL_HAS_DESCRIPTOR;
	}
}

static void choose_programs(struct cbtrace_bpf *skeleton, const struct load_options *options)
{
	const struct settings *settings = &options->settings;

	bpf_program__set_autoload(skeleton->progs.on_probe, settings->roles);
	bpf_program__set_autoload(skeleton->progs.on_syscall_enter, settings->sees_syscalls);
	bpf_program__set_autoload(skeleton->progs.on_syscall_exit, settings->sees_syscalls);
	bpf_program__set_autoload(skeleton->progs.after_syscall, settings->holds);
	bpf_program__set_autoload(skeleton->progs.after_exec, settings->holds);
	bpf_program__set_autoload(skeleton->progs.before_running, settings->holds);
	bpf_program__set_autoload(skeleton->progs.on_migration, TRACES_PROCESSES(*settings));
	bpf_program__set_autoload(skeleton->progs.on_rename, settings->names_threads);
	bpf_program__set_autoload(skeleton->progs.before_stream_syscall, settings->graphs);
	bpf_program__set_autoload(skeleton->progs.after_stream_syscall, settings->graphs);
	if (!settings->graphs)
		bpf_map__set_max_entries(skeleton->maps.graph_threads, 1);
	if (!settings->has_stages) {
		bpf_map__set_max_entries(skeleton->maps.stages, 1);
		bpf_map__set_max_entries(skeleton->maps.stage_links, 1);
		bpf_map__set_max_entries(skeleton->maps.pauses, 1);
		bpf_map__set_max_entries(skeleton->maps.suspended_calls, 1);
	}
	bpf_program__set_autoload(skeleton->progs.on_fault, settings->audit_faults);
	bpf_program__set_autoload(skeleton->progs.on_sample, options->samples);
	if (options->batched_probes)
		bpf_program__set_expected_attach_type(skeleton->progs.on_probe,
						      (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
}

static size_t size_of(const struct bpf_map *array)
{
	return (size_t)bpf_map__value_size(array) * bpf_map__max_entries(array);
}

static void *map_array(const struct bpf_map *array)
{
	void *memory = mmap(NULL, size_of(array), PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_map__fd(array), 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static int prepare_maps(struct kernel *kernel, struct cbt_error *error)
{
	struct cbtrace_bpf *skeleton = kernel->skeleton;

	kernel->shared = map_array(skeleton->maps.bss);
	if (!kernel->shared)
		return fail(error, "cannot map the BPF variables: %m");
	kernel->shared->control.caller_serial = 1;
	classify_syscalls(&kernel->shared->control);
	kernel->node_stats = map_array(skeleton->maps.node_stats);
	kernel->stream_stats = map_array(skeleton->maps.stream_stats);
	kernel->chunks = map_array(skeleton->maps.chunks);
	if (!kernel->node_stats || !kernel->stream_stats || !kernel->chunks)
		return fail(error, "cannot map the BPF histograms: %m");
	return 0;
}

/* The verifier gives its reason last, but for a line of statistics. */
static const char *last_reason(char *log)
{
	const char *reason = "";

	for (char *rest, *line = strtok_r(log, "\n", &rest); line;
	     line = strtok_r(NULL, "\n", &rest))
		if (strncmp(line, "processed ", strlen("processed ")) != 0)
			reason = line;
	return reason;
}

/* The verifier's errno is often EACCES, which would send people looking for a privilege. */
static int explain_refusal(const struct kernel *kernel, char *log, struct cbt_error *error)
{
	struct utsname system = { 0 };
	int cause = errno;
	const char *reason;

	log_if_debugging(&kernel->options, log);
	reason = last_reason(log);
	if (!*reason)
		return fail(error,
			    "cannot load the BPF programs: %s; run `cbtrace doctor`, or set "
			    "CBTRACE_DEBUG=1 to see more",
			    strerror(cause));
	uname(&system);
	return fail(error,
		    "the kernel's verifier refused a BPF program: \"%.300s\" (cbtrace %s, built "
		    "with clang %u, on Linux %s %s). This is a bug in cbtrace: report it with this "
		    "line and all that the same command prints with CBTRACE_DEBUG=1",
		    reason, CBTRACE_VERSION, kernel->skeleton->rodata->clang_version,
		    system.release, system.machine);
}

static int open_and_load(struct kernel *kernel, char *log, struct cbt_error *error)
{
	struct stat namespace;
	struct bpf_program *program;

	if (!stat("/proc/self/ns/pid", &namespace) && namespace.st_ino != FIRST_PID_NAMESPACE)
		kernel->options.settings.pid_namespace = namespace.st_ino;
	kernel->skeleton = cbtrace_bpf__open();
	if (!kernel->skeleton)
		return fail(error, "cannot open the BPF programs: %m");
	kernel->skeleton->rodata->settings = kernel->options.settings;
	choose_programs(kernel->skeleton, &kernel->options);
	bpf_object__for_each_program(program, kernel->skeleton->obj)
		bpf_program__set_log_buf(program, log, VERIFIER_LOG_BYTES);
	if (kernel->options.shares_cores)
		warm_memory_for_maps(kernel->skeleton->obj);
	kernel->longest_hold_ns =
		make_large_maps(kernel->skeleton->obj, kernel->options.claim_priority);
	return cbtrace_bpf__load(kernel->skeleton) ? explain_refusal(kernel, log, error)
						   : prepare_maps(kernel, error);
}

struct kernel *kernel_load(const struct load_options *options, struct cbt_error *error)
{
	struct kernel *kernel = calloc(1, sizeof(*kernel));
	char *log = kernel ? calloc(1, VERIFIER_LOG_BYTES) : NULL;
	libbpf_print_fn_t earlier_log;
	int result;

	if (!log) {
		free(kernel);
		fail_memory(error);
		return NULL;
	}
	kernel->options = *options;
	closer_init(&kernel->closer);
	pthread_mutex_lock(&log_lock);
	log_options = &kernel->options;
	earlier_log = libbpf_set_print(log_warning);
	result = open_and_load(kernel, log, error);
	libbpf_set_print(earlier_log);
	pthread_mutex_unlock(&log_lock);
	free(log);
	if (!result)
		return kernel;
	kernel_free(kernel);
	return NULL;
}

void kernel_free(struct kernel *kernel)
{
	if (!kernel)
		return;
	closer_finish(&kernel->closer);
	if (kernel->shared)
		munmap(kernel->shared, size_of(kernel->skeleton->maps.bss));
	if (kernel->node_stats)
		munmap(kernel->node_stats, size_of(kernel->skeleton->maps.node_stats));
	if (kernel->stream_stats)
		munmap(kernel->stream_stats, size_of(kernel->skeleton->maps.stream_stats));
	if (kernel->chunks)
		munmap(kernel->chunks, size_of(kernel->skeleton->maps.chunks));
	cbtrace_bpf__destroy(kernel->skeleton);
	free(kernel);
}

const struct load_options *kernel_options(const struct kernel *kernel)
{
	return &kernel->options;
}

uint64_t kernel_longest_hold(const struct kernel *kernel)
{
	return kernel->longest_hold_ns;
}

void kernel_close_link(struct kernel *kernel, int link)
{
	closer_add(&kernel->closer, link);
}
