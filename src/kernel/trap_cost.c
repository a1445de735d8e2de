#include "kernel/trap_cost.h"

#include "base/clock.h"
#include "kernel/kernel.h"
#include "kernel/sites.h"

#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#define BATCHES 5
#define REPEATS 8

#ifdef __x86_64__
#define JUMP "jmp"
#define STEPPED "mov %eax, %eax"
#else
#define JUMP "b"
#define STEPPED "mov x9, x9"
#endif

#define LABEL(name) ".globl " #name "\n.hidden " #name "\n" #name ":\n"

/* clang-format off */
__asm__(".pushsection .text\n.balign 16\n"
	LABEL(own_emulated_code) JUMP " 1f\n1: ret\n"
	LABEL(own_stepped_code) STEPPED "\nret\n"
	".popsection\n");
/* clang-format on */

__attribute__((visibility("hidden"))) void own_emulated_code(void), own_stepped_code(void);

struct place {
	uint64_t address, offset;
	const char *path;
};

static int locate(struct dl_phdr_info *object, size_t size, void *context)
{
	struct place *place = context;

	(void)size;
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uint64_t distance = place->address - object->dlpi_addr - segment->p_vaddr;

		if (segment->p_type != PT_LOAD || distance >= segment->p_filesz)
			continue;
		place->offset = segment->p_offset + distance;
		place->path = *object->dlpi_name ? object->dlpi_name : "/proc/self/exe";
		return true;
	}
	return false;
}

/* Returns the link, or -1. Its cookie is that of no site, so the program returns at once. */
static int probe(struct kernel *kernel, void (*code)(void))
{
	const uint64_t no_semaphore = 0, cookie = MAX_SITES;
	struct place place = { .address = (uintptr_t)code };
	struct uprobe_batch batch = {
		.file = dl_iterate_phdr(locate, &place) ? open(place.path, O_RDONLY | O_CLOEXEC)
							: -1,
		.pid = kernel->options.batched_probes ? getpid() : gettid(),
		.count = 1,
		.offsets = &place.offset,
		.semaphores = &no_semaphore,
		.cookies = &cookie,
	};
	int link;

	if (batch.file < 0)
		return -1;
	link = kernel_link_uprobes(kernel, &batch);
	close(batch.file);
	return link;
}

static uint32_t time_trap(struct kernel *kernel, enum trap trap)
{
	int link = probe(kernel, trap == TRAP_STEPPED ? own_stepped_code : own_emulated_code);
	uint64_t least = UINT32_MAX;

	if (link < 0)
		return 0;
	for (int batch = 0; batch < BATCHES; batch++) {
		uint64_t start = now_ns(), ns;

		/* By name: neither has the landing pad that a call through a pointer needs. */
		for (int i = 0; i < REPEATS; i++)
			trap == TRAP_STEPPED ? own_stepped_code() : own_emulated_code();
		ns = now_ns() - start;
		least = ns < least ? ns : least;
	}
	kernel_close_link(kernel, link);
	return least / REPEATS;
}

void kernel_time_traps(struct kernel *kernel)
{
	kernel->shared->control.trap_ns[TRAP_EMULATED] = time_trap(kernel, TRAP_EMULATED);
	kernel->shared->control.trap_ns[TRAP_STEPPED] = time_trap(kernel, TRAP_STEPPED);
}
