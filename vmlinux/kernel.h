/* The kernel's own types. Only the names matter: CO-RE finds each field at load time. */
#ifndef VMLINUX_KERNEL_H
#define VMLINUX_KERNEL_H

#include "uapi.h"

#define TASK_INTERRUPTIBLE 1
#define TASK_UNINTERRUPTIBLE 2
#define TASK_STOPPED_BIT 4
#define TASK_TRACED_BIT 8
#define TASK_FROZEN 0x8000
#define SEND_SIG_PRIV 1
#define TRACE_SIGNAL_DELIVERED 0
#define PF_EXITING 0x00000004
#define PF_FORKNOEXEC 0x00000040
#define PF_SIGNALED 0x00000400
#define PF_KTHREAD 0x00200000
#define SIGNAL_GROUP_EXIT 4
#define MAX_RT_PRIO 100
#define ALSA_MAJOR 116

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	int counter;
} atomic_t;

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct mm_struct {
	unsigned long mmap_base, start_code, end_code, start_stack;
};

struct vm_area_struct {
	unsigned long vm_start, vm_end, vm_flags;
};

struct super_block {
	unsigned long s_magic;
};

struct inode {
	unsigned short i_mode;
	unsigned int i_rdev;
	unsigned long i_ino;
	struct super_block *i_sb;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct qstr d_name;
};

struct path {
	struct dentry *dentry;
};

struct file {
	const struct file_operations *f_op;
	struct inode *f_inode;
	struct path f_path;
	void *private_data;
};

struct sock {
	struct pid *sk_peer_pid;
};

struct socket {
	struct sock *sk;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct rlimit {
	unsigned long rlim_cur, rlim_max;
};

struct hlist_node {
	struct hlist_node *next;
};

struct kernel_siginfo {
	int si_signo;
};

struct sigqueue {
	struct kernel_siginfo info;
};

struct k_itimer {
	struct hlist_node list;
	struct signal_struct *it_signal;
	__s64 it_interval;
	struct sigqueue sigq;
};

struct k_itimer___apart {
	struct sigqueue *sigq;
};

struct signal_struct {
	struct hlist_node posix_timers; /* a list's head, of either kind */
	__s64 it_real_incr;
	atomic_t live;
	unsigned int flags;
	int group_exit_code;
	struct rlimit rlim[16];
	struct mm_struct *oom_mm;
};

struct uprobe_task {
	unsigned long xol_vaddr;
};

struct rt_rq {
	int rt_throttled;
};

struct rq {
	struct rt_rq rt;
	struct task_struct *curr;
	__u64 clock, prev_steal_time, prev_steal_time_rq;
};

struct cfs_rq {
	struct rq *rq;
};

struct sched_entity {
	__u64 sum_exec_runtime;
	struct cfs_rq *cfs_rq;
};

struct sched_rt_entity {
	unsigned long timeout;
	struct rt_rq *rt_rq;
};

struct sched_dl_entity {
	__u64 dl_runtime, dl_period;
	unsigned int dl_throttled : 1, dl_yielded : 1;
};

struct timerqueue_node {
	__s64 expires;
};

struct hrtimer_cpu_base {
	unsigned int hres_active : 1;
};

struct hrtimer_clock_base {
	struct hrtimer_cpu_base *cpu_base;
	__s64 offset;
};

struct hrtimer {
	struct timerqueue_node node;
	struct hrtimer_clock_base *base;
	int (*function)(struct hrtimer *timer);
	__u8 is_soft, is_hard;
	__s64 _softexpires;
};

struct timerfd_ctx {
	union {
		struct hrtimer tmr;
	} t;
	__s64 tintv;
};

struct kernfs_node {
	const char *name;
};

struct cgroup {
	struct kernfs_node *kn;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
};

struct cfs_bandwidth {
	__s64 period;
	__u64 quota, throttled_time;
	struct hrtimer period_timer;
};

struct task_group {
	struct cgroup_subsys_state css;
	struct task_group *parent;
	struct cfs_bandwidth cfs_bandwidth;
};

#ifdef __TARGET_ARCH_x86
struct thread_info {
	__u32 status;
};

struct fxregs_state {
	__u32 mxcsr;
};

union fpregs_state {
	struct fxregs_state fxsave;
};

struct fpstate {
	union fpregs_state regs;
};

struct fpu {
	struct fpstate *fpstate;
};

struct thread_struct {
	unsigned long fsbase;
	struct fpu fpu;
};
#else
struct thread_info {
	unsigned long flags;
};

struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
};
#endif

typedef struct {
	unsigned long sig[1];
} sigset_t;

struct sigpending {
	sigset_t signal;
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int flags, policy, rt_priority;
	int pid, tgid, prio;
	unsigned long sas_ss_sp, sas_ss_size, nvcsw, nivcsw, min_flt, maj_flt;
	__u64 start_time;
	char comm[16];
	struct sched_entity se;
	struct sched_rt_entity rt;
	struct sched_dl_entity dl, *dl_server;
	struct task_group *sched_task_group;
	int softirq_disable_cnt; /* only with PREEMPT_RT */
	unsigned int __state, frozen : 1;
	struct mm_struct *mm;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct files_struct *files;
	struct signal_struct *signal;
	struct sigpending pending;
	struct uprobe_task *utask;
	struct thread_struct thread;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop

#endif
