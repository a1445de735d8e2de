/* A syscall's detail: the futex operation, or the kind of descriptor. */
#include "audit/audit.h"

#define PTY_MAJOR 136
#define PTY_MAJORS 8

/* The first eight bytes of an anonymous file's name. */
#define NAME(a, b, c, d, e, f, g)                                                                  \
	('[' | (a) << 8 | (b) << 16 | (__u64)(c) << 24 | (__u64)(d) << 32 | (__u64)(e) << 40 |     \
	 (__u64)(f) << 48 | (__u64)(g) << 56)

static __always_inline enum detail anonymous_kind(struct file *file)
{
	__u64 name = 0;

	bpf_probe_read_kernel(&name, sizeof(name), BPF_CORE_READ(file, f_path.dentry, d_name.name));
	switch (name) {
	case NAME('e', 'v', 'e', 'n', 't', 'f', 'd'):
		return DETAIL_EVENTFD;
	case NAME('t', 'i', 'm', 'e', 'r', 'f', 'd'):
		return DETAIL_TIMERFD;
	case NAME('s', 'i', 'g', 'n', 'a', 'l', 'f'):
		return DETAIL_SIGNALFD;
	case NAME('e', 'v', 'e', 'n', 't', 'p', 'o'):
		return DETAIL_EPOLL;
	default:
		return DETAIL_OTHER;
	}
}

static __always_inline enum detail device_kind(__u32 major)
{
	if (major == ALSA_MAJOR)
		return DETAIL_SOUND;
	if (major == 4 || major == 5 || major - PTY_MAJOR < PTY_MAJORS)
		return DETAIL_TERMINAL;
	return DETAIL_DEVICE;
}

static __always_inline enum detail file_kind(struct file *file)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);

	if (BPF_CORE_READ(inode, i_sb, s_magic) == ANON_INODE_FS_MAGIC)
		return anonymous_kind(file);
	switch (BPF_CORE_READ(inode, i_mode) & S_IFMT) {
	case S_IFREG:
		return DETAIL_FILE;
	case S_IFDIR:
		return DETAIL_DIRECTORY;
	case S_IFIFO:
		return DETAIL_PIPE;
	case S_IFSOCK:
		return DETAIL_SOCKET;
	case S_IFCHR:
		return device_kind(BPF_CORE_READ(inode, i_rdev) >> 20);
	case S_IFBLK:
		return DETAIL_DEVICE;
	default:
		return DETAIL_OTHER;
	}
}

/* A closed file's memory is soon another's, but one of another kind has other operations. */
static __always_inline enum detail descriptor_kind(struct known_file *last, __u32 descriptor)
{
	struct file *file = file_of(descriptor);
	__u64 operations;

	if (!file)
		return DETAIL_NONE;
	operations = (__u64)BPF_CORE_READ(file, f_op);
	if (last->file != (__u64)file || last->operations != operations) {
		last->file = (__u64)file;
		last->operations = operations;
		last->kind = file_kind(file);
	}
	return last->kind;
}

static __always_inline bool has_descriptor(__u32 number)
{
	return number < SYSCALL_NUMBERS &&
	       AT(control.syscall_classes, number) & SYSCALL_HAS_DESCRIPTOR;
}

static __always_inline __u32 futex_detail(void)
{
	return DETAIL_FUTEX + (SYSCALL_ARG1(user_registers()) & FUTEX_OPERATION_MASK);
}

GLOBAL __u32 syscall_detail(struct thread *thread, __u32 number)
{
	struct known_file *known;
	__u32 descriptor, kind;

	if (!thread || !has_descriptor(number))
		return number == NR_FUTEX ? futex_detail() : DETAIL_NONE;
	descriptor = SYSCALL_ARG0(user_registers());
	known = &AT(thread->files, descriptor);
	kind = descriptor_kind(known, descriptor);
	thread->last_file = known->file;
	return kind;
}

GLOBAL __u32 untraced_syscall_detail(__u32 number)
{
	struct known_file none = { 0 };

	if (!has_descriptor(number))
		return number == NR_FUTEX ? futex_detail() : DETAIL_NONE;
	return descriptor_kind(&none, SYSCALL_ARG0(user_registers()));
}
