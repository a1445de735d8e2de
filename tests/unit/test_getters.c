/* Getters are worked out from their instructions, on both architectures whichever this is. */
#include "binary/getter.h"
#include "small_snapshot.h"

#include <string.h>

#define CODE 0x10000
#define DATA 0x21000

/* A global at DATA points at an object at DATA + 8, with a function, a count and a flag. */
static const uint64_t data[] = { DATA + 8, 0, 0xffffffff00000007, 1 };

static size_t read_data(const void *context, uint64_t address, void *buffer, size_t size)
{
	(void)context;
	if (address < DATA || address - DATA + size > sizeof(data))
		return 0;
	memcpy(buffer, (const char *)data + (address - DATA), size);
	return size;
}

typedef enum getter_state step_fn(struct getter *, struct code_bytes);

static enum getter_state run(step_fn *step, const void *code, size_t size, uint64_t argument,
			     uint64_t *result)
{
	struct getter getter = { .read = read_data, .pc = CODE };
	enum getter_state state = GETTER_RUNS;

	getter.registers[(step == getter_step_arm64 ? arch_arm64 : arch_x86_64)
				 .arguments.numbers[0]] = argument;
	while (state == GETTER_RUNS)
		state = step(&getter,
			     (struct code_bytes){ (const uint8_t *)code + (getter.pc - CODE),
						  size - (getter.pc - CODE), getter.pc });
	*result = getter.registers[0];
	return state;
}

#define ASSERT_RETURNS(step, code, argument, expected)                                             \
	do {                                                                                       \
		uint64_t result;                                                                   \
		assert_int_equal(run(step, code, sizeof(code), argument, &result),                 \
				 GETTER_RETURNED);                                                 \
		assert_int_equal(result, expected);                                                \
	} while (0)

static void x86_64_follows_globals_and_tests(void **state)
{
	/* endbr64; mov DATA(%rip),%rax; mov 8(%rax),%eax; ret */
	static const char of_global[] =
		"\xf3\x0f\x1e\xfa\x48\x8b\x05\xf5\x0f\x01\x00\x8b\x40\x08\xc3";
	/* xor %eax,%eax; test %rdi,%rdi; je 1f; cmpb $0,16(%rdi); setne %al; 1: ret */
	static const char of_flag[] =
		"\x31\xc0\x48\x85\xff\x74\x07\x80\x7f\x10\x00\x0f\x95\xc0\xc3";
	static const char stores[] = "\x89\x07\xc3", calls[] = "\xe8\x00\x00\x00\x00\xc3";
	uint64_t unused;

	(void)state;
	ASSERT_RETURNS(getter_step_x86_64, of_global, 0, 7);
	ASSERT_RETURNS(getter_step_x86_64, of_flag, DATA + 8, 1);
	ASSERT_RETURNS(getter_step_x86_64, of_flag, 0, 0);
	assert_int_equal(run(getter_step_x86_64, of_flag, sizeof(of_flag), 8, &unused),
			 GETTER_FAULTED);
	assert_int_equal(run(getter_step_x86_64, stores, sizeof(stores), DATA, &unused),
			 GETTER_DOES_MORE);
	assert_int_equal(run(getter_step_x86_64, calls, sizeof(calls), DATA, &unused),
			 GETTER_DOES_MORE);
}

static void arm64_follows_globals_and_tests(void **state)
{
	/* bti c; adrp x0, DATA; ldr x0, [x0]; ldr w0, [x0, 8]; ret */
	static const uint32_t of_global[] = { 0xd503245f, 0xb0000080, 0xf9400000, 0xb9400800,
					      0xd65f03c0 };
	/* cbz x0, 1f; add x0, x0, 16; ldarb w0, [x0]; tst w0, 255; cset w0, ne; 1: ret */
	static const uint32_t of_flag[] = { 0xb40000a0, 0x91004000, 0x08dffc00,
					    0x72001c1f, 0x1a9f07e0, 0xd65f03c0 };
	static const uint32_t stores[] = { 0xb9000001, 0xd65f03c0 };
	uint64_t unused;

	(void)state;
	ASSERT_RETURNS(getter_step_arm64, of_global, 0, 7);
	ASSERT_RETURNS(getter_step_arm64, of_flag, DATA + 8, 1);
	ASSERT_RETURNS(getter_step_arm64, of_flag, 0, 0);
	assert_int_equal(run(getter_step_arm64, of_flag, sizeof(of_flag), 8, &unused),
			 GETTER_FAULTED);
	assert_int_equal(run(getter_step_arm64, stores, sizeof(stores), DATA, &unused),
			 GETTER_DOES_MORE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(x86_64_follows_globals_and_tests),
		cmocka_unit_test(arm64_follows_globals_and_tests),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
