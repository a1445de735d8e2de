/* The numbers are the kernel's ABI. They are spelt out, since the build's headers may be old. */
#include "process/syscalls.h"

#include "base/vec.h"

#include <linux/futex.h>

/* From here on, all architectures number their system calls alike. */
#define FIRST_COMMON 424

/* clang-format off */
#ifdef __aarch64__
static const char *const native[] = {
	[0] = "io_setup", "io_destroy", "io_submit", "io_cancel", "io_getevents", "setxattr",
	[6] = "lsetxattr", "fsetxattr", "getxattr", "lgetxattr", "fgetxattr", "listxattr",
	[12] = "llistxattr", "flistxattr", "removexattr", "lremovexattr", "fremovexattr", "getcwd",
	[18] = "lookup_dcookie", "eventfd2", "epoll_create1", "epoll_ctl", "epoll_pwait", "dup",
	[24] = "dup3", "fcntl", "inotify_init1", "inotify_add_watch", "inotify_rm_watch", "ioctl",
	[30] = "ioprio_set", "ioprio_get", "flock", "mknodat", "mkdirat", "unlinkat", "symlinkat",
	[37] = "linkat", "renameat", "umount2", "mount", "pivot_root", "nfsservctl", "statfs",
	[44] = "fstatfs", "truncate", "ftruncate", "fallocate", "faccessat", "chdir", "fchdir",
	[51] = "chroot", "fchmod", "fchmodat", "fchownat", "fchown", "openat", "close", "vhangup",
	[59] = "pipe2", "quotactl", "getdents64", "lseek", "read", "write", "readv", "writev",
	[67] = "pread64", "pwrite64", "preadv", "pwritev", "sendfile", "pselect6", "ppoll",
	[74] = "signalfd4", "vmsplice", "splice", "tee", "readlinkat", "newfstatat", "fstat",
	[81] = "sync", "fsync", "fdatasync", "sync_file_range", "timerfd_create", "timerfd_settime",
	[87] = "timerfd_gettime", "utimensat", "acct", "capget", "capset", "personality", "exit",
	[94] = "exit_group", "waitid", "set_tid_address", "unshare", "futex", "set_robust_list",
	[100] = "get_robust_list", "nanosleep", "getitimer", "setitimer", "kexec_load",
	[105] = "init_module", "delete_module", "timer_create", "timer_gettime", "timer_getoverrun",
	[110] = "timer_settime", "timer_delete", "clock_settime", "clock_gettime", "clock_getres",
	[115] = "clock_nanosleep", "syslog", "ptrace", "sched_setparam", "sched_setscheduler",
	[120] = "sched_getscheduler", "sched_getparam", "sched_setaffinity", "sched_getaffinity",
	[124] = "sched_yield", "sched_get_priority_max", "sched_get_priority_min",
	[127] = "sched_rr_get_interval", "restart_syscall", "kill", "tkill", "tgkill",
	[132] = "sigaltstack", "rt_sigsuspend", "rt_sigaction", "rt_sigprocmask", "rt_sigpending",
	[137] = "rt_sigtimedwait", "rt_sigqueueinfo", "rt_sigreturn", "setpriority", "getpriority",
	[142] = "reboot", "setregid", "setgid", "setreuid", "setuid", "setresuid", "getresuid",
	[149] = "setresgid", "getresgid", "setfsuid", "setfsgid", "times", "setpgid", "getpgid",
	[156] = "getsid", "setsid", "getgroups", "setgroups", "uname", "sethostname",
	[162] = "setdomainname", "getrlimit", "setrlimit", "getrusage", "umask", "prctl", "getcpu",
	[169] = "gettimeofday", "settimeofday", "adjtimex", "getpid", "getppid", "getuid",
	[175] = "geteuid", "getgid", "getegid", "gettid", "sysinfo", "mq_open", "mq_unlink",
	[182] = "mq_timedsend", "mq_timedreceive", "mq_notify", "mq_getsetattr", "msgget", "msgctl",
	[188] = "msgrcv", "msgsnd", "semget", "semctl", "semtimedop", "semop", "shmget", "shmctl",
	[196] = "shmat", "shmdt", "socket", "socketpair", "bind", "listen", "accept", "connect",
	[204] = "getsockname", "getpeername", "sendto", "recvfrom", "setsockopt", "getsockopt",
	[210] = "shutdown", "sendmsg", "recvmsg", "readahead", "brk", "munmap", "mremap", "add_key",
	[218] = "request_key", "keyctl", "clone", "execve", "mmap", "fadvise64", "swapon",
	[225] = "swapoff", "mprotect", "msync", "mlock", "munlock", "mlockall", "munlockall",
	[232] = "mincore", "madvise", "remap_file_pages", "mbind", "get_mempolicy", "set_mempolicy",
	[238] = "migrate_pages", "move_pages", "rt_tgsigqueueinfo", "perf_event_open", "accept4",
	[243] = "recvmmsg",
	[260] = "wait4", "prlimit64", "fanotify_init", "fanotify_mark", "name_to_handle_at",
	[265] = "open_by_handle_at", "clock_adjtime", "syncfs", "setns", "sendmmsg",
	[270] = "process_vm_readv", "process_vm_writev", "kcmp", "finit_module", "sched_setattr",
	[275] = "sched_getattr", "renameat2", "seccomp", "getrandom", "memfd_create", "bpf",
	[281] = "execveat", "userfaultfd", "membarrier", "mlock2", "copy_file_range", "preadv2",
	[287] = "pwritev2", "pkey_mprotect", "pkey_alloc", "pkey_free", "statx", "io_pgetevents",
	[293] = "rseq", "kexec_file_load",
};

/* Those of 32-bit Arm programs are not named. */
static const char *const narrow[] = { NULL };
#else
static const char *const native[] = {
	[0] = "read", "write", "open", "close", "stat", "fstat", "lstat", "poll", "lseek", "mmap",
	[10] = "mprotect", "munmap", "brk", "rt_sigaction", "rt_sigprocmask", "rt_sigreturn",
	[16] = "ioctl", "pread64", "pwrite64", "readv", "writev", "access", "pipe", "select",
	[24] = "sched_yield", "mremap", "msync", "mincore", "madvise", "shmget", "shmat", "shmctl",
	[32] = "dup", "dup2", "pause", "nanosleep", "getitimer", "alarm", "setitimer", "getpid",
	[40] = "sendfile", "socket", "connect", "accept", "sendto", "recvfrom", "sendmsg",
	[47] = "recvmsg", "shutdown", "bind", "listen", "getsockname", "getpeername", "socketpair",
	[54] = "setsockopt", "getsockopt", "clone", "fork", "vfork", "execve", "exit", "wait4",
	[62] = "kill", "uname", "semget", "semop", "semctl", "shmdt", "msgget", "msgsnd", "msgrcv",
	[71] = "msgctl", "fcntl", "flock", "fsync", "fdatasync", "truncate", "ftruncate",
	[78] = "getdents", "getcwd", "chdir", "fchdir", "rename", "mkdir", "rmdir", "creat", "link",
	[87] = "unlink", "symlink", "readlink", "chmod", "fchmod", "chown", "fchown", "lchown",
	[95] = "umask", "gettimeofday", "getrlimit", "getrusage", "sysinfo", "times", "ptrace",
	[102] = "getuid", "syslog", "getgid", "setuid", "setgid", "geteuid", "getegid", "setpgid",
	[110] = "getppid", "getpgrp", "setsid", "setreuid", "setregid", "getgroups", "setgroups",
	[117] = "setresuid", "getresuid", "setresgid", "getresgid", "getpgid", "setfsuid",
	[123] = "setfsgid", "getsid", "capget", "capset", "rt_sigpending", "rt_sigtimedwait",
	[129] = "rt_sigqueueinfo", "rt_sigsuspend", "sigaltstack", "utime", "mknod", "uselib",
	[135] = "personality", "ustat", "statfs", "fstatfs", "sysfs", "getpriority", "setpriority",
	[142] = "sched_setparam", "sched_getparam", "sched_setscheduler", "sched_getscheduler",
	[146] = "sched_get_priority_max", "sched_get_priority_min", "sched_rr_get_interval",
	[149] = "mlock", "munlock", "mlockall", "munlockall", "vhangup", "modify_ldt", "pivot_root",
	[156] = "_sysctl", "prctl", "arch_prctl", "adjtimex", "setrlimit", "chroot", "sync", "acct",
	[164] = "settimeofday", "mount", "umount2", "swapon", "swapoff", "reboot", "sethostname",
	[171] = "setdomainname", "iopl", "ioperm", "create_module", "init_module", "delete_module",
	[177] = "get_kernel_syms", "query_module", "quotactl", "nfsservctl", "getpmsg", "putpmsg",
	[183] = "afs_syscall", "tuxcall", "security", "gettid", "readahead", "setxattr",
	[189] = "lsetxattr", "fsetxattr", "getxattr", "lgetxattr", "fgetxattr", "listxattr",
	[195] = "llistxattr", "flistxattr", "removexattr", "lremovexattr", "fremovexattr", "tkill",
	[201] = "time", "futex", "sched_setaffinity", "sched_getaffinity", "set_thread_area",
	[206] = "io_setup", "io_destroy", "io_getevents", "io_submit", "io_cancel",
	[211] = "get_thread_area", "lookup_dcookie", "epoll_create", "epoll_ctl_old",
	[215] = "epoll_wait_old", "remap_file_pages", "getdents64", "set_tid_address",
	[219] = "restart_syscall", "semtimedop", "fadvise64", "timer_create", "timer_settime",
	[224] = "timer_gettime", "timer_getoverrun", "timer_delete", "clock_settime",
	[228] = "clock_gettime", "clock_getres", "clock_nanosleep", "exit_group", "epoll_wait",
	[233] = "epoll_ctl", "tgkill", "utimes", "vserver", "mbind", "set_mempolicy",
	[239] = "get_mempolicy", "mq_open", "mq_unlink", "mq_timedsend", "mq_timedreceive",
	[244] = "mq_notify", "mq_getsetattr", "kexec_load", "waitid", "add_key", "request_key",
	[250] = "keyctl", "ioprio_set", "ioprio_get", "inotify_init", "inotify_add_watch",
	[255] = "inotify_rm_watch", "migrate_pages", "openat", "mkdirat", "mknodat", "fchownat",
	[261] = "futimesat", "newfstatat", "unlinkat", "renameat", "linkat", "symlinkat",
	[267] = "readlinkat", "fchmodat", "faccessat", "pselect6", "ppoll", "unshare",
	[273] = "set_robust_list", "get_robust_list", "splice", "tee", "sync_file_range",
	[278] = "vmsplice", "move_pages", "utimensat", "epoll_pwait", "signalfd", "timerfd_create",
	[284] = "eventfd", "fallocate", "timerfd_settime", "timerfd_gettime", "accept4",
	[289] = "signalfd4", "eventfd2", "epoll_create1", "dup3", "pipe2", "inotify_init1",
	[295] = "preadv", "pwritev", "rt_tgsigqueueinfo", "perf_event_open", "recvmmsg",
	[300] = "fanotify_init", "fanotify_mark", "prlimit64", "name_to_handle_at",
	[304] = "open_by_handle_at", "clock_adjtime", "syncfs", "sendmmsg", "setns", "getcpu",
	[310] = "process_vm_readv", "process_vm_writev", "kcmp", "finit_module", "sched_setattr",
	[315] = "sched_getattr", "renameat2", "seccomp", "getrandom", "memfd_create",
	[320] = "kexec_file_load", "bpf", "execveat", "userfaultfd", "membarrier", "mlock2",
	[326] = "copy_file_range", "preadv2", "pwritev2", "pkey_mprotect", "pkey_alloc",
	[331] = "pkey_free", "statx", "io_pgetevents", "rseq", "uretprobe", "uprobe",
};

static const char *const narrow[] = {
	[0] = "restart_syscall", "exit", "fork", "read", "write", "open", "close", "waitpid",
	[8] = "creat", "link", "unlink", "execve", "chdir", "time", "mknod", "chmod", "lchown",
	[17] = "break", "oldstat", "lseek", "getpid", "mount", "umount", "setuid", "getuid",
	[25] = "stime", "ptrace", "alarm", "oldfstat", "pause", "utime", "stty", "gtty", "access",
	[34] = "nice", "ftime", "sync", "kill", "rename", "mkdir", "rmdir", "dup", "pipe", "times",
	[44] = "prof", "brk", "setgid", "getgid", "signal", "geteuid", "getegid", "acct", "umount2",
	[53] = "lock", "ioctl", "fcntl", "mpx", "setpgid", "ulimit", "oldolduname", "umask",
	[61] = "chroot", "ustat", "dup2", "getppid", "getpgrp", "setsid", "sigaction", "sgetmask",
	[69] = "ssetmask", "setreuid", "setregid", "sigsuspend", "sigpending", "sethostname",
	[75] = "setrlimit", "getrlimit", "getrusage", "gettimeofday", "settimeofday", "getgroups",
	[81] = "setgroups", "select", "symlink", "oldlstat", "readlink", "uselib", "swapon",
	[88] = "reboot", "readdir", "mmap", "munmap", "truncate", "ftruncate", "fchmod", "fchown",
	[96] = "getpriority", "setpriority", "profil", "statfs", "fstatfs", "ioperm", "socketcall",
	[103] = "syslog", "setitimer", "getitimer", "stat", "lstat", "fstat", "olduname", "iopl",
	[111] = "vhangup", "idle", "vm86old", "wait4", "swapoff", "sysinfo", "ipc", "fsync",
	[119] = "sigreturn", "clone", "setdomainname", "uname", "modify_ldt", "adjtimex",
	[125] = "mprotect", "sigprocmask", "create_module", "init_module", "delete_module",
	[130] = "get_kernel_syms", "quotactl", "getpgid", "fchdir", "bdflush", "sysfs",
	[136] = "personality", "afs_syscall", "setfsuid", "setfsgid", "_llseek", "getdents",
	[142] = "_newselect", "flock", "msync", "readv", "writev", "getsid", "fdatasync", "_sysctl",
	[150] = "mlock", "munlock", "mlockall", "munlockall", "sched_setparam", "sched_getparam",
	[156] = "sched_setscheduler", "sched_getscheduler", "sched_yield", "sched_get_priority_max",
	[160] = "sched_get_priority_min", "sched_rr_get_interval", "nanosleep", "mremap",
	[164] = "setresuid", "getresuid", "vm86", "query_module", "poll", "nfsservctl", "setresgid",
	[171] = "getresgid", "prctl", "rt_sigreturn", "rt_sigaction", "rt_sigprocmask",
	[176] = "rt_sigpending", "rt_sigtimedwait", "rt_sigqueueinfo", "rt_sigsuspend", "pread64",
	[181] = "pwrite64", "chown", "getcwd", "capget", "capset", "sigaltstack", "sendfile",
	[188] = "getpmsg", "putpmsg", "vfork", "ugetrlimit", "mmap2", "truncate64", "ftruncate64",
	[195] = "stat64", "lstat64", "fstat64", "lchown32", "getuid32", "getgid32", "geteuid32",
	[202] = "getegid32", "setreuid32", "setregid32", "getgroups32", "setgroups32", "fchown32",
	[208] = "setresuid32", "getresuid32", "setresgid32", "getresgid32", "chown32", "setuid32",
	[214] = "setgid32", "setfsuid32", "setfsgid32", "pivot_root", "mincore", "madvise",
	[220] = "getdents64", "fcntl64",
	[224] = "gettid", "readahead", "setxattr", "lsetxattr", "fsetxattr", "getxattr",
	[230] = "lgetxattr", "fgetxattr", "listxattr", "llistxattr", "flistxattr", "removexattr",
	[236] = "lremovexattr", "fremovexattr", "tkill", "sendfile64", "futex", "sched_setaffinity",
	[242] = "sched_getaffinity", "set_thread_area", "get_thread_area", "io_setup", "io_destroy",
	[247] = "io_getevents", "io_submit", "io_cancel", "fadvise64",
	[252] = "exit_group", "lookup_dcookie", "epoll_create", "epoll_ctl", "epoll_wait",
	[257] = "remap_file_pages", "set_tid_address", "timer_create", "timer_settime",
	[261] = "timer_gettime", "timer_getoverrun", "timer_delete", "clock_settime",
	[265] = "clock_gettime", "clock_getres", "clock_nanosleep", "statfs64", "fstatfs64",
	[270] = "tgkill", "utimes", "fadvise64_64", "vserver", "mbind", "get_mempolicy",
	[276] = "set_mempolicy", "mq_open", "mq_unlink", "mq_timedsend", "mq_timedreceive",
	[281] = "mq_notify", "mq_getsetattr", "kexec_load", "waitid",
	[286] = "add_key", "request_key", "keyctl", "ioprio_set", "ioprio_get", "inotify_init",
	[292] = "inotify_add_watch", "inotify_rm_watch", "migrate_pages", "openat", "mkdirat",
	[297] = "mknodat", "fchownat", "futimesat", "fstatat64", "unlinkat", "renameat", "linkat",
	[304] = "symlinkat", "readlinkat", "fchmodat", "faccessat", "pselect6", "ppoll", "unshare",
	[311] = "set_robust_list", "get_robust_list", "splice", "sync_file_range", "tee",
	[316] = "vmsplice", "move_pages", "getcpu", "epoll_pwait", "utimensat", "signalfd",
	[322] = "timerfd_create", "eventfd", "fallocate", "timerfd_settime", "timerfd_gettime",
	[327] = "signalfd4", "eventfd2", "epoll_create1", "dup3", "pipe2", "inotify_init1",
	[333] = "preadv", "pwritev", "rt_tgsigqueueinfo", "perf_event_open", "recvmmsg",
	[338] = "fanotify_init", "fanotify_mark", "prlimit64", "name_to_handle_at",
	[342] = "open_by_handle_at", "clock_adjtime", "syncfs", "sendmmsg", "setns",
	[347] = "process_vm_readv", "process_vm_writev", "kcmp", "finit_module", "sched_setattr",
	[352] = "sched_getattr", "renameat2", "seccomp", "getrandom", "memfd_create", "bpf",
	[358] = "execveat", "socket", "socketpair", "bind", "connect", "listen", "accept4",
	[365] = "getsockopt", "setsockopt", "getsockname", "getpeername", "sendto", "sendmsg",
	[371] = "recvfrom", "recvmsg", "shutdown", "userfaultfd", "membarrier", "mlock2",
	[377] = "copy_file_range", "preadv2", "pwritev2", "pkey_mprotect", "pkey_alloc",
	[382] = "pkey_free", "statx", "arch_prctl", "io_pgetevents", "rseq",
	[393] = "semget", "semctl", "shmget", "shmctl", "shmat", "shmdt", "msgget", "msgsnd",
	[401] = "msgrcv", "msgctl", "clock_gettime64", "clock_settime64", "clock_adjtime64",
	[406] = "clock_getres_time64", "clock_nanosleep_time64", "timer_gettime64",
	[409] = "timer_settime64", "timerfd_gettime64", "timerfd_settime64", "utimensat_time64",
	[413] = "pselect6_time64", "ppoll_time64",
	[416] = "io_pgetevents_time64", "recvmmsg_time64", "mq_timedsend_time64",
	[419] = "mq_timedreceive_time64", "semtimedop_time64", "rt_sigtimedwait_time64",
	[422] = "futex_time64", "sched_rr_get_interval_time64",
};
#endif

static const char *const common[] = {
	[0] = "pidfd_send_signal", "io_uring_setup", "io_uring_enter", "io_uring_register",
	[4] = "open_tree", "move_mount", "fsopen", "fsconfig", "fsmount", "fspick", "pidfd_open",
	[11] = "clone3", "close_range", "openat2", "pidfd_getfd", "faccessat2", "process_madvise",
	[17] = "epoll_pwait2", "mount_setattr", "quotactl_fd", "landlock_create_ruleset",
	[21] = "landlock_add_rule", "landlock_restrict_self", "memfd_secret", "process_mrelease",
	[25] = "futex_waitv", "set_mempolicy_home_node", "cachestat", "fchmodat2",
	[29] = "map_shadow_stack", "futex_wake", "futex_wait", "futex_requeue", "statmount",
	[34] = "listmount", "lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
	[39] = "setxattrat", "getxattrat", "listxattrat", "removexattrat", "open_tree_attr",
	[44] = "file_getattr", "file_setattr", "listns", "rseq_slice_yield", "fchroot",
};

/* clang-format on */

const char *syscall_name(unsigned number, bool compat)
{
	if (number >= FIRST_COMMON)
		return number - FIRST_COMMON < ARRAY_LENGTH(common) ? common[number - FIRST_COMMON]
								    : NULL;
	if (compat)
		return number < ARRAY_LENGTH(narrow) ? narrow[number] : NULL;
	return number < ARRAY_LENGTH(native) ? native[number] : NULL;
}

const char *futex_operation_name(unsigned operation)
{
	static const char *const names[] = {
		"WAIT",		  "WAKE",	 "FD",		"REQUEUE",
		"CMP_REQUEUE",	  "WAKE_OP",	 "LOCK_PI",	"UNLOCK_PI",
		"TRYLOCK_PI",	  "WAIT_BITSET", "WAKE_BITSET", "WAIT_REQUEUE_PI",
		"CMP_REQUEUE_PI", "LOCK_PI2",
	};

	operation &= FUTEX_CMD_MASK;
	return operation < ARRAY_LENGTH(names) ? names[operation] : NULL;
}
