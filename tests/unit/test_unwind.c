/* Unwinds this program's own stack, and compares the result with libgcc's. */
#include "binary/symbolise.h"
#include "binary/unwind.h"
#include "own_process.h"

#include <alloca.h>
#include <execinfo.h>
#include <signal.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>

#define NOINLINE __attribute__((noinline))
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

static struct unwound_stack stack;
static void *expected[UNWIND_MAX_FRAMES];
static size_t expected_count;
static uint64_t stack_pointer;

static bool read_word(void *context, uint64_t address, uint64_t *word)
{
	(void)context;
	return process_read(self, address, word, sizeof(*word)) == sizeof(*word);
}

static void unwind_context(const ucontext_t *context)
{
	uint64_t registers[34] = { 0 };
	const struct stack_copy copy = { registers, read_word, NULL };
#ifdef __x86_64__
	static const int order[] = { REG_R15, REG_R14, REG_R13, REG_R12, REG_RBP,
				     REG_RBX, REG_R11, REG_R10, REG_R9,	 REG_R8,
				     REG_RAX, REG_RCX, REG_RDX, REG_RSI, REG_RDI };

	for (size_t i = 0; i < ARRAY_LENGTH(order); i++)
		registers[i] = context->uc_mcontext.gregs[order[i]];
	registers[16] = context->uc_mcontext.gregs[REG_RIP];
	stack_pointer = registers[19] = context->uc_mcontext.gregs[REG_RSP];
#else
	memcpy(registers, context->uc_mcontext.regs, sizeof(context->uc_mcontext.regs));
	stack_pointer = registers[31] = context->uc_mcontext.sp;
	registers[32] = context->uc_mcontext.pc;
#endif
	unwind(&self->mappings, &copy, &stack);
}

static NOINLINE void capture(void)
{
	ucontext_t context;

	getcontext(&context);
	unwind_context(&context);
	expected_count = backtrace(expected, UNWIND_MAX_FRAMES);
}

/* Compares from the outermost frame in. SKIPPED of ours are in another place than libgcc's. */
static void check_frames(size_t skipped)
{
	assert_true(stack.complete && !stack.unknown_code);
	assert_uint_in_range(stack.frame_count, 4, expected_count);
	for (size_t i = 1; i <= stack.frame_count - skipped; i++)
		assert_int_equal(stack.frames[stack.frame_count - i].address,
				 address_of(expected[expected_count - i]));
	/* Every input is one that a frame depends on, and is told apart rightly. */
	for (size_t i = 0; i < stack.input_count; i++)
		assert_int_equal(
			stack.inputs[i].points_to_stack,
			stack.inputs[i].value &&
				!process_mapping_at(self, stack.inputs[i].value << 16 >> 16));
}

static NOINLINE void with_alloca(size_t size)
{
	KEEP(alloca(size));
	capture();
	KEEP(size);
}

static NOINLINE void realigned(size_t size)
{
	_Alignas(256) char buffer[100000];

	KEEP(buffer);
	KEEP(alloca(size));
	with_alloca(size);
	KEEP(size);
}

static void unwinds_frames_of_every_shape(void **state)
{
	static volatile size_t size = 100;

	(void)state;
	realigned(size);
	check_frames(1);
}

static void inputs_tell_frames_of_two_sizes_apart(void **state)
{
	static volatile size_t sizes[] = { 64, 64, 4096 }, round;
	uint64_t sums[3] = { 0 };

	(void)state;
	for (round = 0; round < 3; round++) {
		with_alloca(sizes[round]);
		for (const struct unwind_input *input = stack.inputs;
		     input < stack.inputs + stack.input_count; input++)
			sums[round] = sums[round] * 31 + input->offset + input->value -
				      (input->points_to_stack ? stack_pointer : 0);
	}
	assert_int_equal(sums[0], sums[1]);
	assert_int_not_equal(sums[0], sums[2]);
}

static void on_signal(int number)
{
	capture();
	KEEP(number);
}

static void crosses_a_signal_frame(void **state)
{
	const struct sigaction action = { .sa_handler = on_signal };

	(void)state;
	sigaction(SIGUSR1, &action, NULL);
	raise(SIGUSR1);
	check_frames(1);
}

static volatile sig_atomic_t ticks, ticks_in_vdso, incomplete;

static void on_tick(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info;
	unwind_context(context);
	incomplete += !stack.complete;
	ticks_in_vdso += stack.frames[0].module == module_named("[vdso]");
	ticks++;
}

/* Prologues, epilogues, the PLT and the vDSO: wherever the timer happens to strike. */
static void unwinds_from_any_instruction(void **state)
{
	const struct sigaction action = { .sa_sigaction = on_tick, .sa_flags = SA_SIGINFO };
	struct timespec now;

	(void)state;
	sigaction(SIGALRM, &action, NULL);
	for (int seen = 0; seen < 2000; seen++) {
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 50 }, NULL);
		while (ticks == seen)
			clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	}
	assert_true(ticks_in_vdso > 0);
	assert_int_equal(incomplete, 0);
}

static NOINLINE void recurse(int depth) /* NOLINT(misc-no-recursion) */
{
	if (depth)
		recurse(depth - 1);
	else
		capture();
	KEEP(depth);
}

static void a_deep_stack_is_cut_and_marked(void **state)
{
	(void)state;
	recurse(UNWIND_MAX_FRAMES);
	assert_int_equal(stack.frame_count, UNWIND_MAX_FRAMES);
	assert_false(stack.complete);
}

#ifdef __x86_64__
void call_without_cfi(void (*function)(void));
__asm__(".pushsection .text; .type call_without_cfi, @function; call_without_cfi: push %rbp;"
	"mov %rsp, %rbp; call *%rdi; pop %rbp; ret; .size call_without_cfi, .-call_without_cfi;"
	".popsection");

static void falls_back_on_the_frame_pointer(void **state)
{
	struct source_frame caller;

	(void)state;
	call_without_cfi(capture);
	module_symbolise(stack.frames[2].module, stack.frames[2].address, true, &caller, 1);
	assert_string_equal(caller.function, __func__);
	assert_true(stack.complete);
}
#endif

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(unwinds_frames_of_every_shape),
		cmocka_unit_test(inputs_tell_frames_of_two_sizes_apart),
		cmocka_unit_test(crosses_a_signal_frame),
		cmocka_unit_test(unwinds_from_any_instruction),
		cmocka_unit_test(a_deep_stack_is_cut_and_marked),
#ifdef __x86_64__
		cmocka_unit_test(falls_back_on_the_frame_pointer),
#endif
	};

	return cmocka_run_group_tests(tests, open_self, close_self);
}
