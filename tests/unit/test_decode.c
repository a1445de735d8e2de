/* Our decoder against objdump. With arguments, on those files in place of the C library's. */
#include "binary/body.h"
#include "binary/module_set.h"
#include "binary/spin_loops.h"
#include "own_process.h"

#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

struct tally {
	size_t functions, refused, instructions, wrong;
};

static char **paths;

static FILE *start_objdump(const char *path, pid_t *pid)
{
	char *arguments[] = {
		"objdump", "-dzw", "--no-show-raw-insn", "-j.text", (char *)path, NULL
	};
	posix_spawn_file_actions_t actions;
	int ends[2];

	assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	assert_int_equal(posix_spawnp(pid, "objdump", &actions, NULL, arguments, environ), 0);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	return fdopen(ends[0], "r");
}

static bool starts_with(const char *text, const char *word)
{
	return !strncmp(text, word, strlen(word));
}

static bool agrees(const struct arch *arch, const struct instruction *ours, const char *text)
{
	static const char *const prefixes[] = { "repz ",   "bnd ",    "notrack ",
						"addr32 ", "data16 ", "data16 ",
						"rex.W ",  "ds ",     "cs " };
	bool returns;

	for (size_t i = 0; i < ARRAY_LENGTH(prefixes); i++)
		if (starts_with(text, prefixes[i]))
			text += strlen(prefixes[i]);
	returns = starts_with(text, "ret");
	if (!ours || returns != (ours->flow == FLOW_RETURN || ours->disguised))
		return false;
	if (arch != &arch_x86_64)
		return true;
	if (starts_with(text, "call") != (ours->flow == FLOW_CALL))
		return false;
	if (text[0] != 'j')
		return true;
	return strchr(text, '*') && strchr(text, '*') < text + 8
		       ? ours->flow == FLOW_INDIRECT_JUMP
		       : ours->target == strtoull(text + strcspn(text, " "), NULL, 16);
}

static void compare_line(struct body *body, uint64_t *end, const char *line, struct tally *tally)
{
	char *text;
	uint64_t address = strtoull(line, &text, 16), start, size;
	struct module *module = body->module;
	const struct instruction *ours;

	if (!starts_with(text, ":\t"))
		return;
	if (address >= *end) {
		if (!module_function_bounds(module, address, &start, &size) || start != address)
			return;
		*end = start + size;
		body_free(body);
		tally->functions++;
		tally->refused += body_read(body, module, address, NULL) < 0;
	}
	if (!body->part_count)
		return;
	tally->instructions++;
	ours = part_instruction_at(&body->parts[0], address);
	if (!agrees(module->arch, ours, text + 2) && tally->wrong++ < 10)
		print_message("%s", line);
}

static void compare(struct module *module)
{
	struct body body = { .module = module };
	struct tally tally = { 0 };
	size_t capacity = 0;
	char *line = NULL;
	uint64_t end = 0;
	FILE *listing;
	pid_t pid;

	if (!module) {
		fail_msg("not an ELF file");
		return;
	}
	listing = start_objdump(module_path(module), &pid);
	while (getline(&line, &capacity, listing) > 0)
		compare_line(&body, &end, line, &tally);
	free(line);
	fclose(listing);
	waitpid(pid, NULL, 0);
	body_free(&body);
	print_message("%s: %zu instructions, %zu wrong; %zu functions, %zu refused\n",
		      module_name(module), tally.instructions, tally.wrong, tally.functions,
		      tally.refused);
	assert_true(tally.instructions > 10000);
	assert_int_equal(tally.wrong, 0);
	assert_true(tally.refused * 100 <= tally.functions);
}

static void decodes_as_objdump_does(void **state)
{
	(void)state;
	if (!*paths)
		compare(module_named("libc.so"));
	for (char **path = paths; *path; path++)
		compare(module_set_add_file(modules, open(*path, O_RDONLY), *path, -1));
}

#define X86_BYTES(text) ((struct code_bytes){ (const uint8_t *)(text), sizeof(text) - 1, 0x1000 })
#define X86(text) x86(X86_BYTES(text))

static struct instruction x86(struct code_bytes code)
{
	struct instruction instruction;

	assert_true(arch_x86_64.decode(code, &instruction));
	assert_int_equal(instruction.size, code.size);
	code.size--;
	assert_false(arch_x86_64.decode(code, &(struct instruction){ 0 }));
	return instruction;
}

static void knows_what_x86_instructions_do(void **state)
{
	(void)state;
	assert_true(X86("\x48\xf7\xe3").writes_argument); /* mul %rbx, into rdx:rax */
	assert_true(X86("\x48\xf7\xe3").writes_result);
	assert_true(X86("\x48\x87\xfb").writes_argument);	       /* xchg %rdi,%rbx */
	assert_true(X86("\x66\x0f\x3a\x63\xc1\x00").writes_argument);  /* pcmpistri: ecx */
	assert_false(X86("\x48\x39\xf7").writes_argument);	       /* cmp %rsi,%rdi */
	assert_int_equal(X86("\x48\x83\xec\x28").sp_change, -40);      /* sub $40,%rsp */
	assert_int_equal(X86("\x5b").sp_change, 8);		       /* pop %rbx */
	assert_false(X86("\x5c").plain);			       /* pop %rsp */
	assert_false(X86("\x9d").plain);			       /* popf */
	assert_false(X86("\x83\xec\x28").plain);		       /* sub $40,%esp */
	assert_false(X86("\x48\x94").plain);			       /* xchg %rax,%rsp */
	assert_false(X86("\xf3\xa4").plain);			       /* rep movsb */
	assert_false(X86("\xf7\xf3").plain);			       /* div %ebx */
	assert_true(X86("\x62\xf1\x7c\x48\x11\x07").stores_far);       /* vmovups %zmm0,(%rdi) */
	assert_int_equal(X86("\xb8\0\0\0\x80").reference, 0x80000000); /* mov $n,%eax */
	assert_int_equal(X86("\xc7\xf8\x10\0\0\0").target, 0x1016);    /* xbegin */
	assert_int_equal(X86("\xcb").flow, FLOW_INDIRECT_JUMP);	       /* lret */
	assert_int_equal(X86("\x66\x66\x48\xe8\0\0\0\0").flow, FLOW_CALL); /* to __tls_get_addr */
	/* Four bytes long on AMD, and six on Intel. */
	assert_false(arch_x86_64.decode(X86_BYTES("\x66\xe8\0\0\0\0"), &(struct instruction){ 0 }));
}

static void knows_where_x86_takes_a_uprobe(void **state)
{
	(void)state;
	assert_true(X86("\x41\x54").emulated);		     /* push %r12 */
	assert_true(X86("\x0f\x84\0\0\0\0").emulated);	     /* je */
	assert_true(X86("\xf3\x0f\x1e\xfa").probeable);	     /* endbr64 */
	assert_false(X86("\x48\x54").emulated);		     /* rex.W push */
	assert_false(X86("\xe2\x00").emulated);		     /* loop */
	assert_false(X86("\xc5\xf8\x77").probeable);	     /* vzeroupper */
	assert_false(X86("\x0f\x1f\x44\x00\x00").probeable); /* a long nop */
	assert_false(X86("\xf0\xff\x07").probeable);	     /* lock incl (%rdi) */
	assert_false(X86("\x3e\xff\xe0").probeable);	     /* notrack jmp *%rax */
	assert_false(X86("\x48\x66\x89\xc3").probeable);     /* a misplaced REX */
	assert_false(X86("\xcd\x80").probeable);	     /* int $0x80 */
}

static struct instruction arm64(uint32_t word)
{
	struct code_bytes code = { (const uint8_t *)&word, sizeof(word), 0x1000 };
	struct instruction instruction;

	assert_true(arch_arm64.decode(code, &instruction));
	return instruction;
}

static void decodes_arm64(void **state)
{
	(void)state;
	assert_int_equal(arm64(0xd65f03c0).flow, FLOW_RETURN);
	assert_false(arm64(0xd65f0bff).probeable);		      /* retaa */
	assert_int_equal(arm64(0x97ffffff).target, 0xffc);	      /* bl .-4 */
	assert_int_equal(arm64(0xd63f0020).flow, FLOW_CALL);	      /* blr x1 */
	assert_int_equal(arm64(0xd61f0200).flow, FLOW_INDIRECT_JUMP); /* br x16 */
	assert_int_equal(arm64(0xb4000040).target, 0x1008);	      /* cbz x0, .+8 */
	assert_int_equal(arm64(0x3607ffe0).target, 0xffc);	      /* tbz w0, #0, .-4 */
	assert_int_equal(arm64(0xd10083ff).sp_change, -32);	      /* sub sp, sp, #32 */
	assert_true(arm64(0xd503233f).indirect_target);		      /* paciasp */
	assert_false(arm64(0x885ffc01).probeable);		      /* ldaxr w1, [x0] */
	assert_false(arm64(0xd4000001).probeable);		      /* svc #0 */
	assert_true(arm64(0xaa0103e0).writes_argument);		      /* mov x0, x1 */
	assert_false(arm64(0x7100041f).writes_argument);	      /* cmp w0, #1 */
	assert_true(arm64(0xf9400b90).checks_go_stack);		      /* ldr x16, [x28, #16] */
}

static void check_operand(const struct arch *arch, const char *text, enum arg_place place,
			  unsigned offset, int64_t value)
{
	struct arg_location location = { 0 };

	assert_int_equal(arch->parse_operand(text, &location), place != ARG_NONE);
	if (place == ARG_NONE)
		return;
	assert_int_equal(location.place, place);
	assert_int_equal(location.register_offset, offset);
	assert_int_equal(location.value, value);
}

static void parses_usdt_operands(void **state)
{
	(void)state;
	check_operand(&arch_x86_64, "%esi", ARG_REGISTER, 104, 0);
	check_operand(&arch_x86_64, "%r12d", ARG_REGISTER, 24, 0);
	check_operand(&arch_x86_64, "-20(%rbp)", ARG_MEMORY, 32, -20);
	check_operand(&arch_x86_64, "$-5", ARG_CONSTANT, 0, -5);
	check_operand(&arch_x86_64, "(%rax,%rdx,4)", ARG_NONE, 0, 0);
	check_operand(&arch_x86_64, "counter(%rip)", ARG_NONE, 0, 0);
	check_operand(&arch_x86_64, "%ah", ARG_NONE, 0, 0);
	check_operand(&arch_x86_64, "%xmm0", ARG_NONE, 0, 0);
	check_operand(&arch_arm64, "x1", ARG_REGISTER, 8, 0);
	check_operand(&arch_arm64, "[sp, 16]", ARG_MEMORY, 248, 16);
	check_operand(&arch_arm64, "7", ARG_CONSTANT, 0, 7);
	check_operand(&arch_arm64, "[x0, x1]", ARG_NONE, 0, 0);
}

#define X86_SPINS(text, at)                                                                        \
	code_spins_at(&arch_x86_64,                                                                \
		      (struct code_bytes){ (const uint8_t *)(text), sizeof(text) - 1, 64 },        \
		      64 + (at))

static bool arm64_spins(uint32_t one, uint32_t two, uint32_t three)
{
	const uint32_t words[] = { one, two, three };

	return code_spins_at(&arch_arm64,
			     (struct code_bytes){ (const uint8_t *)words, sizeof(words), 64 }, 68);
}

static void tells_a_spin_from_work(void **state)
{
	(void)state;
	/* mov %edx,%eax; xchg %al,(%rbx); test %al,%al; jne; ret */
	assert_true(X86_SPINS("\x89\xd0\x86\x03\x84\xc0\x75\xf8\xc3", 4));
	assert_false(X86_SPINS("\x89\xd0\x86\x03\x84\xc0\x75\xf8\xc3", 8));
	/* mov 0(%rip),%eax; test %eax,%eax; jne */
	assert_true(X86_SPINS("\x8b\x05\0\0\0\0\x85\xc0\x75\xf6", 0));
	/* pause; dec %ecx; jne */
	assert_true(X86_SPINS("\xf3\x90\xff\xc9\x75\xfa", 2));
	/* A list: mov (%rax),%rax; test %rax,%rax; jne */
	assert_false(X86_SPINS("\x48\x8b\x00\x48\x85\xc0\x75\xf8", 3));
	/* A table: mov (%rbx,%rax,4),%eax; test %eax,%eax; jne */
	assert_false(X86_SPINS("\x8b\x04\x83\x85\xc0\x75\xf9", 3));
	/* A string: inc %rax; cmpb $0,(%rax); jne */
	assert_false(X86_SPINS("\x48\xff\xc0\x80\x38\x00\x75\xf8", 3));

	/* ldar w0,[x1]; cmp w0,#0; b.ne */
	assert_true(arm64_spins(0x88dffc20, 0x7100001f, 0x54ffffc1));
	/* yield; subs w0,w0,#1; b.ne */
	assert_true(arm64_spins(0xd503203f, 0x71000400, 0x54ffffc1));
	/* ldr x0,[x0]; cmp x0,#0; b.ne */
	assert_false(arm64_spins(0xf9400000, 0xf100001f, 0x54ffffc1));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(decodes_as_objdump_does),
		cmocka_unit_test(knows_what_x86_instructions_do),
		cmocka_unit_test(knows_where_x86_takes_a_uprobe),
		cmocka_unit_test(decodes_arm64),
		cmocka_unit_test(tells_a_spin_from_work),
		cmocka_unit_test(parses_usdt_operands),
	};

	paths = argv + (argc > 0);
	return cmocka_run_group_tests(tests, open_self, close_self);
}
