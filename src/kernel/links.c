#include "kernel/links.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define UPROBE_ON_RETURN 1
#define UPROBE_SEMAPHORE_SHIFT 32

/* BPF_LINK_CREATE's argument for ATTACH_UPROBE_MULTI. */
struct batch_request {
	uint32_t program, target, attach_type, link_flags;
	uint64_t path, offsets, semaphores, cookies;
	uint32_t count, flags, pid, unused;
};

struct file_path {
	char text[32];
};

static struct file_path path_of(int file)
{
	struct file_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", file);
	return path;
}

int link_perf_event(int program, struct perf_event_attr *event, pid_t tid, int cpu, uint64_t cookie)
{
	struct bpf_link_create_opts options = { .sz = sizeof(options) };
	int source, link, cause;

	event->size = sizeof(*event);
	source = (int)syscall(SYS_perf_event_open, event, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (source < 0)
		return -1;
	options.perf_event.bpf_cookie = cookie;
	link = bpf_link_create(program, source, BPF_PERF_EVENT, &options);
	cause = errno;
	close(source); /* the link keeps it alive */
	errno = cause;
	return link < 0 ? -1 : link;
}

static int request_batch(int program, const char *path, const struct uprobe_batch *batch)
{
	struct batch_request request = {
		.program = program,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)batch->offsets,
		.semaphores = (uintptr_t)batch->semaphores,
		.cookies = (uintptr_t)batch->cookies,
		.count = batch->count,
		.flags = batch->on_return ? UPROBE_ON_RETURN : 0,
		.pid = batch->pid,
	};

	return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
}

int link_uprobe_batch(int program, const struct uprobe_batch *batch)
{
	return request_batch(program, path_of(batch->file).text, batch);
}

int uprobe_event_type(void)
{
	char text[16] = "";
	int file = open("/sys/bus/event_source/devices/uprobe/type", O_RDONLY | O_CLOEXEC);
	ssize_t length = file < 0 ? -1 : read(file, text, sizeof(text) - 1);

	if (file >= 0)
		close(file);
	return length > 0 ? (int)strtol(text, NULL, 10) : -1;
}

int link_uprobe(int program, const struct uprobe_batch *batch, size_t index)
{
	struct file_path path = path_of(batch->file);
	struct perf_event_attr event = {
		.type = uprobe_event_type(),
		.config = batch->semaphores[index] << UPROBE_SEMAPHORE_SHIFT |
			  (batch->on_return ? UPROBE_ON_RETURN : 0),
		.uprobe_path = (uintptr_t)path.text,
		.probe_offset = batch->offsets[index],
	};

	return link_perf_event(program, &event, batch->pid, -1, batch->cookies[index]);
}

/* Asks for what must fail, and returns how. */
static int refusal_of(int program, pid_t pid)
{
	const uint64_t offset = 0;
	const struct uprobe_batch batch = { .pid = pid, .count = 1, .offsets = &offset };
	int link = request_batch(program, "/", &batch);

	if (link < 0)
		return errno;
	close(link);
	return 0;
}

bool can_batch_uprobes(void)
{
	const struct bpf_insn return_zero[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	struct bpf_prog_load_opts options = {
		.sz = sizeof(options),
		.expected_attach_type = (enum bpf_attach_type)ATTACH_UPROBE_MULTI,
	};
	int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", return_zero,
				    ARRAY_LENGTH(return_zero), &options);
	bool works;

	if (program < 0)
		return false;
	/* The fix that made its pid filter cover all threads also began to refuse a negative pid.
	 */
	works = refusal_of(program, 0) == EBADF && refusal_of(program, -1) == EINVAL;
	close(program);
	return works;
}

bool can_confine_uretprobes(void)
{
	struct btf *types = btf__load_vmlinux_btf();
	/* It came with the change that lets each consumer of a uprobe decline a return. */
	bool can = types && btf__find_by_name_kind(types, "return_consumer", BTF_KIND_STRUCT) > 0;

	btf__free(types);
	return can;
}
