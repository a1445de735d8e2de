/* The kernel's fixed ABI, as far as our programs and libbpf's headers need it. */
#ifndef VMLINUX_UAPI_H
#define VMLINUX_UAPI_H

typedef unsigned char __u8;
typedef short __s16;
typedef unsigned short __u16, __be16;
typedef int __s32;
typedef unsigned int __u32, __be32, __wsum;
typedef long long __s64;
typedef unsigned long long __u64;

enum {
	BPF_MAP_TYPE_HASH = 1,
	BPF_MAP_TYPE_ARRAY = 2,
	BPF_MAP_TYPE_PERF_EVENT_ARRAY = 4,
	BPF_MAP_TYPE_PERCPU_ARRAY = 6,
	BPF_MAP_TYPE_LRU_HASH = 9,
	BPF_MAP_TYPE_RINGBUF = 27,
};

enum {
	BPF_ANY,
	BPF_NOEXIST
};
enum {
	BPF_F_NO_PREALLOC = 1,
	BPF_F_MMAPABLE = 1 << 10
};
enum {
	BPF_RB_NO_WAKEUP = 1,
	BPF_RB_FORCE_WAKEUP = 2
};
enum {
	BPF_RB_AVAIL_DATA
};

#define BPF_F_CURRENT_CPU 0xffffffffULL

#define SIGILL 4
#define SIGABRT 6
#define SIGBUS 7
#define SIGFPE 8
#define SIGKILL 9
#define SIGSEGV 11
#define SIGSTOP 19
#define SIGTSTP 20
#define SIGTTIN 21
#define SIGTTOU 22
#define SIGXCPU 24
#define SIGSYS 31
#define EXIT_SIGNAL_MASK 0x7f
#define RLIMIT_CPU 0
#define RLIMIT_RTTIME 15
#define RLIM_INFINITY (~0UL)
#define EINTR 4
#define EIO 5
#define EBUSY 16
#define ENOSPC 28
#define EPIPE 32
#define ECONNRESET 104
#define ETIMEDOUT 110
#define SIGALRM 14
#define TIMER_ABSTIME 1
#define ERESTARTSYS 512
#define ERESTART_RESTARTBLOCK 516
#define MAX_ERRNO 4095
#define PROT_EXEC 4
#define MAP_ANONYMOUS 0x20
#define SCHED_FIFO 1
#define SCHED_RR 2
#define SCHED_DEADLINE 6

#define FUTEX_OPERATION_MASK 0x7f
#define FUTEX_WAIT 0
#define FUTEX_WAIT_BITSET 9
#define FUTEX_WAIT_REQUEUE_PI 11

#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define S_IFREG 0100000
#define S_IFBLK 0060000
#define S_IFDIR 0040000
#define S_IFCHR 0020000
#define S_IFIFO 0010000
#define ANON_INODE_FS_MAGIC 0x09041934

#endif
