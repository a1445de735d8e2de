/*
 * What every BPF file uses. Most work is done in global functions, which the verifier checks once
 * each; it takes their pointers for possibly NULL, hence the checks at their starts. Older kernels
 * allow a chain of only eight calls, with 512 bytes of stack in all, and several are that long.
 * A call costs some 10 ns where returns are mitigated, so what every callback passes is inlined.
 */
#ifndef BPF_COMMON_H
#define BPF_COMMON_H

#include "kernel.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <stdbool.h>

#ifdef __TARGET_ARCH_x86
#include "arch_x86.h"
#else
#include "arch_arm64.h"
#endif

#include "abi/nodes.h"
#include "abi/records.h"

extern const volatile struct settings settings;
extern struct control control;
extern struct counters counters;

/* A constant to the verifier, which skips the code of roles that no site will have. */
#define USES(role) (settings.roles & 1 << (role))

/*
 * The verifier checks a global function apart from its callers, and knows nothing of its result.
 * Weak linkage puts the compiler in the same position, so that it keeps every check of that result.
 */
#define GLOBAL __weak __noinline

/* Weak, so that the linker keeps one of those in headers. What programs add to is preallocated. */
#define MAP(name, map_type, key_type, value_type, entries, flags)                                  \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_##map_type);                                             \
		__uint(key_size, sizeof(key_type));                                                \
		__uint(value_size, sizeof(value_type));                                            \
		__uint(max_entries, entries);                                                      \
		__uint(map_flags, flags);                                                          \
	} name __weak SEC(".maps")

#define MIXER 0x9e3779b97f4a7c15 /* a product with it hashes into the upper bits */

#define ONCE(variable) (*(volatile __typeof__(variable) *)&(variable))
#define ADD(variable, amount) __sync_fetch_and_add(&(variable), amount)
/* arm64 orders an addition with the accesses around it only if its result is used. */
#define ADD_IN_ORDER(variable, amount) asm volatile("" : : "r"(ADD(variable, amount)) : "memory")
#define SWAP(variable, from, to) (__sync_val_compare_and_swap(&(variable), from, to) == (from))

/* An element of an array whose length is a power of two, in a way that the verifier can follow. */
#define AT(array, index)                                                                           \
	(array)[({                                                                                 \
		__u64 hidden = (index);                                                            \
		asm volatile("" : "+r"(hidden));                                                   \
		hidden &(sizeof(array) / sizeof((array)[0]) - 1);                                  \
	})]

static __always_inline struct pt_regs *user_registers(void)
{
	return (struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

/* Newer kernels inline this helper, and not the one that returns the ids. */
static __always_inline __u32 current_tid(void)
{
	return bpf_get_current_task_btf()->pid;
}

static __always_inline __u32 current_tgid(void)
{
	return bpf_get_current_task_btf()->tgid;
}

/* Of the current process, or NULL. */
static __always_inline struct file *file_of(__u32 descriptor)
{
	struct fdtable *table = bpf_get_current_task_btf()->files->fdt;
	struct file *file = NULL;

	if (descriptor < table->max_fds)
		bpf_probe_read_kernel(&file, sizeof(void *), table->fd + descriptor);
	return file;
}

static __always_inline void count_loss(enum loss_kind kind)
{
	ADD(counters.lost[kind], 1);
}

struct quota {
	__u32 second, used;
};

/* False once LIMIT have been taken in the present second. */
static __always_inline bool take_quota(struct quota *quota, __u32 limit)
{
	__u32 second = bpf_ktime_get_ns() / 1000000000;

	if (quota->second != second)
		*quota = (struct quota){ .second = second };
	return quota->used < limit && ADD(quota->used, 1) < limit;
}

static __always_inline __u64 narrow(__u64 value, __u32 size, bool is_signed)
{
	__u32 unused_bits = (64 - 8 * size) & 63;

	value <<= unused_bits;
	return is_signed ? (__u64)((__s64)value >> unused_bits) : value >> unused_bits;
}

/* True while the kernel steps over a probed instruction: what happens then is our doing. */
static __always_inline bool in_probe_step(void)
{
	struct task_struct *task = bpf_get_current_task_btf();

	/* A kernel without uprobes lacks the field. */
	return bpf_core_field_exists(task->utask) && task->utask->xol_vaddr;
}

static __always_inline bool was_interrupted(__s64 result)
{
	return result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK;
}

#endif
