/* A hot function, called from sites that are written out instruction by instruction. */
#include "harness.h"

#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#define BATCH 1000

#define FUNCTION(name, body)                                                                       \
	void name(long);                                                                           \
	__asm__(".text\n.p2align 4\n.globl " #name "\n.type " #name ", @function\n" #name          \
		":\n.cfi_startproc\n" body "\n.cfi_endproc\n.size " #name ", . - " #name)

/* Runs BODY as often as the argument says, counting down in rbx. */
#define LOOP(name, body)                                                                           \
	FUNCTION(name, "push %rbx; .cfi_adjust_cfa_offset 8; mov %rdi, %rbx\n"                     \
		       "1: mov $7, %edi\n" body "\n dec %rbx\n" #name "_branch: jne 1b\n"          \
		       "pop %rbx; .cfi_adjust_cfa_offset -8; ret")

FUNCTION(hot, "endbr64; push %rbp; .cfi_adjust_cfa_offset 8; xor %edi, %edi\n"
	      "pop %rbp; .cfi_adjust_cfa_offset -8\n hot_ret: ret");
FUNCTION(clobbering, "endbr64; xor %edi, %edi; push %rbp; pop %rbp; ret");
FUNCTION(looping, "endbr64; mov $3, %eax\n 1: push %rbp; pop %rbp; dec %eax; jne 1b; ret");

LOOP(plain, "call hot");
LOOP(second, "call hot");
LOOP(joined, "test $1, %bl; je 2f; call hot; xor %eax, %eax\n 2: xor %ecx, %ecx");
LOOP(long_nop, "call hot\n long_nop_site: .byte 0x0f, 0x1f, 0x44, 0, 0");
LOOP(then_syscall, "call hot; mov $110, %eax; syscall"); /* getppid */
LOOP(then_load, "call hot; mov cold_page(%rip), %eax");
LOOP(entries, "call clobbering; call looping");

_Alignas(4096) char cold_page[4096];
static atomic_long calls;
static volatile sig_atomic_t use_second;
static jmp_buf escape;

static void switch_caller(int number)
{
	use_second = number;
}

static void repeat(void (*site)(long), long calls_per_batch)
{
	for (int64_t end = now() + 100 * MS; now() < end; calls += calls_per_batch)
		site(BATCH);
}

static void two_callers(void)
{
	repeat(use_second ? second : plain, BATCH);
}

static void at_joined(void)
{
	repeat(joined, BATCH / 2);
}

static void at_long_nop(void)
{
	repeat(long_nop, BATCH);
}

static void at_syscall(void)
{
	repeat(then_syscall, BATCH);
}

static void load_cold_page(long count)
{
	CHECK(madvise(cold_page, sizeof(cold_page), MADV_DONTNEED) == 0);
	then_load(count);
}

static void at_fault(void)
{
	repeat(load_cold_page, BATCH);
}

static void at_entries(void)
{
	repeat(entries, BATCH);
}

static void *caller_thread(void *unused)
{
	repeat(plain, BATCH);
	return unused;
}

static void threads(void)
{
	pthread_t callers[4];

	for (size_t i = 0; i < COUNT_OF(callers); i++)
		callers[i] = start_thread("caller", caller_thread, NULL);
	for (size_t i = 0; i < COUNT_OF(callers); i++)
		join_thread(callers[i]);
}

PROBED void leaper(bool leap)
{
	if (leap)
		longjmp(escape, 1);
	BARRIER();
}

PROBED void leap_once(long count)
{
	static long left;

	left = count;
	setjmp(escape);
	while (left-- > 0)
		leaper(left == count / 2);
}

static void leaps(void)
{
	repeat(leap_once, BATCH);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "plain", two_callers },  { "joined", at_joined },   { "long-nop", at_long_nop },
		{ "syscall", at_syscall }, { "entries", at_entries }, { "threads", threads },
		{ "leaps", leaps },	   { "fault", at_fault },
	};
	const struct scenario *scenario = FIND_SCENARIO(scenarios, argv[argc - 1]);

	signal(SIGUSR1, switch_caller);
	for (wait_for_go();; done()) {
		scenario->run();
		truth("calls", calls);
	}
}
