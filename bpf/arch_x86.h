/* All that the programs know of x86-64. */
#ifndef BPF_ARCH_X86_H
#define BPF_ARCH_X86_H

struct pt_regs {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__u64 orig_ax, ip, cs, flags, sp, ss;
};

#define USER_REGISTER_BYTES (21 * 8)
#define REGISTER_IP(regs) ((regs)->ip)
#define REGISTER_SP(regs) ((regs)->sp)
#define REGISTER_FP(regs) ((regs)->bp)
#define REGISTER_FLAGS(regs) ((regs)->flags)
#define REGISTER_ARG0(regs) ((regs)->di)
#define REGISTER_ARG1(regs) ((regs)->si)
#define REGISTER_RESULT(regs) ((regs)->ax)
#define REGISTER_GOROUTINE(regs) ((regs)->r14)
#define IN_KERNEL(regs) (!((regs)->cs & 3))
#define SYSCALL_NUMBER(regs) ((int)(regs)->orig_ax)
#define SYSCALL_ARG0(regs) ((regs)->di)
#define SYSCALL_ARG1(regs) ((regs)->si)
#define SYSCALL_ARG2(regs) ((regs)->dx)
#define SYSCALL_ARG3(regs) ((regs)->r10)
#define THREAD_POINTER(task) ((task)->thread.fsbase)
#define IN_COMPAT_SYSCALL(task) ((task)->thread_info.status & 2)

#define BREAKPOINT 0xcc
#define BREAKPOINT_ADVANCE 1 /* how far past it ip is, until the kernel has found the probe */

#define NR_READ 0
#define NR_WRITE 1
#define NR_POLL 7
#define NR_PPOLL 271
#define NR_SENDTO 44
#define NR_RECVFROM 45
#define NR_SENDMSG 46
#define NR_RECVMSG 47
#define NR_PAUSE 34
#define NR_RT_SIGTIMEDWAIT 128
#define NR_RT_SIGSUSPEND 130
#define NR_CLOCK_NANOSLEEP 230
#define NR_EPOLL_WAIT 232
#define NR_EPOLL_PWAIT 281
#define NR_EPOLL_PWAIT2 441
#define NR_MMAP 9
#define NR_MUNMAP 11
#define NR_FUTEX 202
#define NR_IOCTL 16
#define NR_SCHED_SETSCHEDULER 144
#define NR_SCHED_SETATTR 314
#define NR_RESTART_SYSCALL 219

/* uretprobe and uprobe: the kernel's trampolines make these, not the target. */
#define IS_PROBE_SYSCALL(number) ((number) == 335 || (number) == 336)

#define CODE_ADDRESS(pointer) (pointer)

/* Whether the eight bytes in LAST may end in a call: a direct one, or any through an operand. */
static __always_inline bool may_end_in_call(__u64 last)
{
#define INDIRECT_CALL(length) ((last >> (64 - 8 * (length)) & 0x38ff) == 0x10ff)
	return (last >> 24 & 0xff) == 0xe8 || INDIRECT_CALL(2) || INDIRECT_CALL(3) ||
	       INDIRECT_CALL(4) || INDIRECT_CALL(6) || INDIRECT_CALL(7);
#undef INDIRECT_CALL
}

/* At a function's entry, or its ret, with the stack pointer at SP; 0 if unreadable. */
static __always_inline __u64 return_address(const struct pt_regs *regs, __u64 sp)
{
	__u64 address = 0;

	bpf_probe_read_user(&address, sizeof(address), (void *)sp);
	return address;
}

static __always_inline bool has_breakpoint(__u64 address)
{
	__u8 code = 0;

	bpf_probe_read_user(&code, sizeof(code), (void *)address);
	return code == BREAKPOINT;
}

/*
 * In a probe's trap the user's registers need not fit together. At first ip is past the breakpoint;
 * then it is on it, also while the kernel emulates a push and has already moved the stack pointer.
 */
static __always_inline bool sampled_in_probe_trap(const struct pt_regs *sampled,
						  const struct pt_regs *user)
{
	__u8 code[2] = { 0 };

	return !(sampled->cs & 3) &&
	       !bpf_probe_read_user(code, sizeof(code), (void *)(user->ip - 1)) &&
	       (code[0] == BREAKPOINT || code[1] == BREAKPOINT);
}

#define MXCSR_DENORMAL_OPERAND 0x2
#define MXCSR_FLUSHING 0x8040 /* flush-to-zero, denormals-are-zero */

/* By the registers that the task left at its last switch. From Linux 6.16 they follow the task. */
static __always_inline bool computed_with_denormals(struct task_struct *task)
{
	struct fpu *fpu = bpf_core_field_exists(task->thread.fpu)
				  ? &task->thread.fpu
				  : (void *)task + bpf_core_type_size(struct task_struct);
	__u32 status = BPF_CORE_READ(fpu, fpstate, regs.fxsave.mxcsr);

	return (status & (MXCSR_DENORMAL_OPERAND | MXCSR_FLUSHING)) == MXCSR_DENORMAL_OPERAND;
}

/* Whether a running call keeps its return address where the stack pointer was at entry. */
#define HAS_RETURN_SLOT 1

#endif
