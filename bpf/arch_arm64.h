/* All that the programs know of arm64. */
#ifndef BPF_ARCH_ARM64_H
#define BPF_ARCH_ARM64_H

struct pt_regs {
	__u64 regs[31], sp, pc, pstate, orig_x0;
	__s32 syscallno;
};

#define USER_REGISTER_BYTES (34 * 8)
#define REGISTER_IP(r) ((r)->pc)
#define REGISTER_SP(r) ((r)->sp)
#define REGISTER_FP(r) ((r)->regs[29])
#define REGISTER_FLAGS(r) ((r)->pstate)
#define REGISTER_ARG0(r) ((r)->regs[0])
#define REGISTER_ARG1(r) ((r)->regs[1])
#define REGISTER_RESULT(r) ((r)->regs[0])
#define REGISTER_GOROUTINE(r) ((r)->regs[28])
#define IN_KERNEL(r) (!!((r)->pstate & 0xc))
#define SYSCALL_NUMBER(r) ((r)->syscallno)
#define SYSCALL_ARG0(r) ((r)->orig_x0)
#define SYSCALL_ARG1(r) ((r)->regs[1])
#define SYSCALL_ARG2(r) ((r)->regs[2])
#define SYSCALL_ARG3(r) ((r)->regs[3])
#define THREAD_POINTER(task) ((task)->thread.uw.tp_value)
#define IN_COMPAT_SYSCALL(task) ((task)->thread_info.flags & 1 << 22)

#define NR_READ 63
#define NR_WRITE 64
#define NR_POLL NR_PPOLL /* it has none */
#define NR_PPOLL 73
#define NR_SENDTO 206
#define NR_RECVFROM 207
#define NR_SENDMSG 211
#define NR_RECVMSG 212
#define NR_PAUSE (NONE - 1) /* it has none */
#define NR_RT_SIGTIMEDWAIT 137
#define NR_RT_SIGSUSPEND 133
#define NR_CLOCK_NANOSLEEP 115
#define NR_EPOLL_WAIT NR_EPOLL_PWAIT /* it has none */
#define NR_EPOLL_PWAIT 22
#define NR_EPOLL_PWAIT2 441
#define NR_MMAP 222
#define NR_MUNMAP 215
#define NR_FUTEX 98
#define NR_IOCTL 29
#define NR_SCHED_SETSCHEDULER 119
#define NR_SCHED_SETATTR 274
#define NR_RESTART_SYSCALL 128

#define IS_PROBE_SYSCALL(number) 0

/* Without a pointer authentication code. */
#define CODE_ADDRESS(pointer) ((pointer) & ((1ULL << 48) - 1))

/* Whether the eight bytes in LAST end in a bl, or a blr with or without authentication. */
static __always_inline bool may_end_in_call(__u64 last)
{
	return last >> 58 == 0x25 || (last >> 32 & 0xfefff000) == 0xd63f0000;
}

/* At a function's entry, or its ret. */
static __always_inline __u64 return_address(const struct pt_regs *regs, __u64 sp)
{
	return CODE_ADDRESS(regs->regs[30]);
}

#define BREAKPOINT 0xd42000a0 /* brk #5 */
#define BREAKPOINT_ADVANCE 0

static __always_inline bool has_breakpoint(__u64 address)
{
	__u32 code = 0;

	bpf_probe_read_user(&code, sizeof(code), (void *)address);
	return code == BREAKPOINT;
}

/* A breakpoint leaves the registers as they were, so such a sample is sound. */
#define sampled_in_probe_trap(sampled, user) false

/* FPSR flags a denormal operand only when it was flushed, which costs no time. */
#define computed_with_denormals(task) false

/* Whether a running call keeps its return address where the stack pointer was at entry. */
#define HAS_RETURN_SLOT 0

#endif
