/* Our decoder against objdump. With arguments, on those files in place of the C library's. */
#include "binary/body.h"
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

static struct instruction arm64(uint32_t word)
{
	struct code_bytes code = { (const uint8_t *)&word, sizeof(word), 0x1000 };
	struct instruction instruction;

	assert_true(arch_arm64.decode(NULL, code, &instruction));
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
	assert_true(arm64(0xd503233f).landing_mark);		      /* paciasp */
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

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(decodes_as_objdump_does),
		cmocka_unit_test(decodes_arm64),
		cmocka_unit_test(parses_usdt_operands),
	};

	paths = argv + (argc > 0);
	return cmocka_run_group_tests(tests, open_self, close_self);
}
