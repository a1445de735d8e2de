/*
 * Usage: floor PID FILE HOOK...
 * The least that any tracer can cost: a program that only returns, on each HOOK, until a signal
 * ends it. A hook is a tracepoint's name, or the offset of a uprobe in FILE.
 */
#include "kernel/links.h"

#include <bpf/bpf.h>
#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static int load_empty(enum bpf_prog_type type, int attach_type)
{
	const struct bpf_insn return_zero[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	struct bpf_prog_load_opts options = {
		.sz = sizeof(options),
		.expected_attach_type = (enum bpf_attach_type)attach_type,
	};

	return bpf_prog_load(type, "floor", "GPL", return_zero, ARRAY_LENGTH(return_zero),
			     &options);
}

static int attach_uprobe(pid_t pid, const char *path, uint64_t offset)
{
	const uint64_t zero = 0;
	struct uprobe_batch batch = {
		.file = open(path, O_RDONLY),
		.pid = pid,
		.count = 1,
		.offsets = &offset,
		.semaphores = &zero,
		.cookies = &zero,
	};

	if (can_batch_uprobes())
		return link_uprobe_batch(load_empty(BPF_PROG_TYPE_KPROBE, ATTACH_UPROBE_MULTI),
					 &batch);
	return link_uprobe(load_empty(BPF_PROG_TYPE_KPROBE, 0), &batch, 0);
}

int main(int argc, char **argv)
{
	for (int i = 3; i < argc; i++) {
		int link = isdigit(argv[i][0])
				   ? attach_uprobe((pid_t)strtol(argv[1], NULL, 10), argv[2],
						   strtoull(argv[i], NULL, 0))
				   : bpf_raw_tracepoint_open(
					     argv[i], load_empty(BPF_PROG_TYPE_RAW_TRACEPOINT, 0));

		if (link < 0) {
			perror(argv[i]);
			return 1;
		}
	}
	puts("ready");
	fflush(stdout);
	pause();
	return 0;
}
