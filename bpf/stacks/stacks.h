/* The user stack of the current thread. */
#ifndef BPF_STACKS_STACKS_H
#define BPF_STACKS_STACKS_H

#include "thread.h"

#define MAIN_STACK_ROOM (128 << 20) /* the kernel maps nothing nearer */

extern struct epochs epochs;

/* The odd ones can come in the middle of the even ones, and so use a thread's second cursor. */
enum stack_use {
	STACK_OF_EVENT,
	STACK_OF_SAMPLE,
	STACK_OF_SLEEPER,
	STACK_OF_WAKER,
	STACK_OF_BYSTANDER
};

/* 0 if it is unknown. THREAD lends a cursor, and is charged the time. */
__u32 take_stack(struct thread *thread, enum stack_use use);
/* For a thread that is only being watched. */
__u32 take_stack_aside(void);

/* The end of the task's own stack, or 0 if SP is clearly not in it. */
static __always_inline __u64 rough_stack_top(struct task_struct *task, __u64 sp)
{
	/* The C library keeps a thread's control block just above its stack. */
	__u64 first = task->mm->start_stack, other = THREAD_POINTER(task);

	if (first - sp < MAIN_STACK_ROOM)
		return first;
	/* Not so for the thread that ran exec: below its block is any memory, such as fibers'. */
	return task->flags & PF_FORKNOEXEC && other - sp < MAIN_STACK_ROOM ? other : 0;
}

#endif
