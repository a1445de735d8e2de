#include "trace/kernel.h"

#include "base/vec.h"
#include "process/syscalls.h"
#include "trace/links.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cbtrace.skel.h"

#define FIRST_PID_NAMESPACE 0xEFFFFFFCU
#define NODE_STATS_BYTES (sizeof(struct node_stats) * 2 * MAX_NODES)
#define CHUNKS_BYTES (sizeof(struct chunk) * 2 * MAX_CHUNKS)

/* libbpf has one log function for the whole process. */
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static const struct kernel_wishes *log_wishes;

PRINTF_LIKE(2, 0)
static int log_warning(enum libbpf_print_level level, const char *format, va_list args)
{
	char *text;

	if (level != LIBBPF_WARN || !getenv("CBTRACE_DEBUG") || vasprintf(&text, format, args) < 0)
		return 0;
	log_wishes->log(log_wishes->log_context, text);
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

static void classify_syscalls(struct state *state)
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
			state->syscall_classes[number] |= SYSCALL_WAITS;
		if (name && lists_word(with_descriptor, name))
			state->syscall_classes[number] |= SYSCALL_HAS_DESCRIPTOR;
	}
}

static void choose_programs(struct cbtrace_bpf *skeleton, const struct kernel_wishes *wishes)
{
	const struct settings *settings = &wishes->settings;
	const struct {
		struct bpf_program *program;
		bool wanted;
	} optional[] = {
		{ skeleton->progs.on_probe, wishes->probes },
		{ skeleton->progs.on_syscall_enter, settings->sees_syscalls },
		{ skeleton->progs.on_syscall_exit, settings->sees_syscalls },
		{ skeleton->progs.on_fault, settings->audit_faults },
		{ skeleton->progs.on_breakpoint, settings->audit_calls },
		{ skeleton->progs.on_sample, wishes->samples },
		{ skeleton->progs.list_ids, settings->pid_namespace != 0 },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(optional); i++)
		bpf_program__set_autoload(optional[i].program, optional[i].wanted);
	if (wishes->batched_probes)
		bpf_program__set_expected_attach_type(skeleton->progs.on_probe,
						      (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
}

static void *map_array(struct bpf_map *map, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static int find_maps(struct kernel *kernel, struct cbt_error *error)
{
	struct cbtrace_bpf *skeleton = kernel->skeleton;

	kernel->state = &skeleton->bss->state;
	kernel->maps.processes = bpf_map__fd(skeleton->maps.processes);
	kernel->maps.threads = bpf_map__fd(skeleton->maps.threads);
	kernel->maps.choices = bpf_map__fd(skeleton->maps.choices);
	kernel->maps.spared_threads = bpf_map__fd(skeleton->maps.spared_threads);
	kernel->maps.sites = bpf_map__fd(skeleton->maps.sites);
	kernel->maps.callers = bpf_map__fd(skeleton->maps.callers);
	kernel->maps.tallies[0] = bpf_map__fd(skeleton->maps.tallies0);
	kernel->maps.tallies[1] = bpf_map__fd(skeleton->maps.tallies1);
	kernel->maps.steps = bpf_map__fd(skeleton->maps.steps);
	kernel->maps.branches = bpf_map__fd(skeleton->maps.branches);
	kernel->maps.ring = bpf_map__fd(skeleton->maps.ring);
	kernel->node_stats = map_array(skeleton->maps.node_stats, NODE_STATS_BYTES);
	kernel->chunks = map_array(skeleton->maps.chunks, CHUNKS_BYTES);
	if (!kernel->node_stats || !kernel->chunks)
		return fail(error, "cannot map the BPF histograms: %m");
	kernel->state->cover_serial = 1;
	classify_syscalls(kernel->state);
	return 0;
}

static int open_and_load(struct kernel *kernel, struct cbt_error *error)
{
	struct stat namespace;

	if (!stat("/proc/self/ns/pid", &namespace) && namespace.st_ino != FIRST_PID_NAMESPACE)
		kernel->wishes.settings.pid_namespace = namespace.st_ino;
	kernel->skeleton = cbtrace_bpf__open();
	if (!kernel->skeleton)
		return fail(error, "cannot open the BPF programs: %m");
	kernel->skeleton->rodata->settings = kernel->wishes.settings;
	choose_programs(kernel->skeleton, &kernel->wishes);
	if (cbtrace_bpf__load(kernel->skeleton))
		return fail(error, "the kernel refused the BPF programs: %m; run `cbtrace doctor`, "
				   "or set CBTRACE_DEBUG=1 to see its reasons");
	return find_maps(kernel, error);
}

struct kernel *kernel_load(const struct kernel_wishes *wishes, struct cbt_error *error)
{
	struct kernel *kernel = calloc(1, sizeof(*kernel));
	libbpf_print_fn_t earlier_log;
	int result;

	if (!kernel) {
		fail_memory(error);
		return NULL;
	}
	kernel->wishes = *wishes;
	pthread_mutex_lock(&log_lock);
	log_wishes = &kernel->wishes;
	earlier_log = libbpf_set_print(log_warning);
	result = open_and_load(kernel, error);
	libbpf_set_print(earlier_log);
	pthread_mutex_unlock(&log_lock);
	if (!result)
		return kernel;
	kernel_free(kernel);
	return NULL;
}

void kernel_free(struct kernel *kernel)
{
	if (!kernel)
		return;
	if (kernel->node_stats)
		munmap(kernel->node_stats, NODE_STATS_BYTES);
	if (kernel->chunks)
		munmap(kernel->chunks, CHUNKS_BYTES);
	cbtrace_bpf__destroy(kernel->skeleton);
	free(kernel);
}

int kernel_program(const struct kernel *kernel, const char *name)
{
	struct bpf_program *program = bpf_object__find_program_by_name(kernel->skeleton->obj, name);

	return program && bpf_program__autoload(program) ? bpf_program__fd(program) : -1;
}

uint64_t kernel_skipped_runs(const struct kernel *kernel, const char *name)
{
	int program = kernel_program(kernel, name);
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);

	return program < 0 || bpf_obj_get_info_by_fd(program, &info, &size) ? 0
									    : info.recursion_misses;
}

uint32_t kernel_global_id(const struct kernel *kernel, pid_t visible)
{
	struct id_pair pair = { 0 };
	int link, list;

	if (!kernel->wishes.settings.pid_namespace)
		return visible;
	link = bpf_link_create(kernel_program(kernel, "list_ids"), 0, BPF_TRACE_ITER, NULL);
	if (link < 0)
		return 0;
	list = bpf_iter_create(link);
	while (pair.visible != (uint32_t)visible && read(list, &pair, sizeof(pair)) == sizeof(pair))
		continue;
	if (list >= 0)
		close(list);
	close(link);
	return pair.visible == (uint32_t)visible ? pair.global : 0;
}
