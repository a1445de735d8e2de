#include "kernel/own_code.h"

#include "binary/module.h"
#include "kernel/sites.h"

#include <unistd.h>

#ifdef __x86_64__
#define EMULATED "jmp 1f\n1:\n"
#define STEPPED ""
#define SYSCALL "mov %rsp, 8(%rdi)\nmov (%rdi), %rax\n" ZERO_ARGUMENTS "syscall\n"
#define ZERO_ARGUMENTS "xor %edi, %edi\nxor %esi, %esi\nxor %edx, %edx\n"
#define MARK ""
#define MARK_BYTES 0
#else
#define EMULATED "b 1f\n1:\n"
#define STEPPED "add x9, x9, #1\n"
#define SYSCALL "mov x9, sp\nstr x9, [x0, #8]\nldr x8, [x0]\n" ZERO_ARGUMENTS "svc #0\n"
#define ZERO_ARGUMENTS "mov x0, #0\nmov x1, #0\nmov x2, #0\n"
#define MARK "hint #34\n" /* bti c: it is called through a pointer */
#define MARK_BYTES 4
#endif

#define LABEL(name) ".globl " #name "\n.hidden " #name "\n" #name ":\n" MARK

/* clang-format off */
__asm__(".pushsection .text\n.balign 16\n"
	LABEL(own_quick_call) EMULATED LABEL(own_quick_exit) EMULATED "ret\n"
	LABEL(own_slow_call) EMULATED LABEL(own_slow_exit) STEPPED "ret\n"
	LABEL(own_plain_call) EMULATED "ret\n"
	LABEL(own_audited_call) EMULATED "ret\n"
	LABEL(own_syscall) SYSCALL LABEL(own_syscall_return) "ret\n"
	".popsection\n");
/* clang-format on */

int own_code_probe(struct kernel *kernel, const struct process *self, own_code *place,
		   bool on_return, uint32_t site)
{
	const uint64_t no_semaphore = 0, cookie = site, address = (uintptr_t)place + MARK_BYTES;
	const struct mapping *mapping = process_mapping_at(self, address);
	uint64_t offset;
	struct uprobe_batch batch = {
		.pid = kernel_options(kernel)->batched_probes ? getpid() : gettid(),
		.on_return = on_return,
		.count = 1,
		.offsets = &offset,
		.semaphores = &no_semaphore,
		.cookies = &cookie,
	};

	if (!mapping || !module_file_offset(mapping->module, address - mapping->bias, &offset))
		return -1;
	batch.file = module_fd(mapping->module);
	return kernel_link_uprobes(kernel, &batch);
}
