#include "binary/usdt.h"

#include "binary/body.h"
#include "binary/elf_file.h"

#include <stdio.h>
#include <string.h>

#define NT_STAPSDT 3

/* "-4@%esi". What cannot be understood, such as a floating-point argument, is ARG_NONE. */
static struct arg_location parse_argument(const struct arch *arch, const char *text)
{
	struct arg_location location = { 0 };
	char *rest;
	long size = strtol(text, &rest, 10);

	if (*rest != '@' || size < -8 || size > 8 || __builtin_popcountl(labs(size)) != 1 ||
	    !arch->parse_operand(rest + 1, &location))
		return (struct arg_location){ 0 };
	location.size = labs(size);
	location.is_signed = size < 0;
	return location;
}

static void parse_arguments(const struct arch *arch, const char *text, struct usdt_probe *probe)
{
	for (size_t i = 0; i < USDT_MAX_ARGS && *text; i++) {
		size_t length = 0;
		char word[64];

		/* An arm64 operand has a space in it: 8@[sp, 16]. */
		while (text[length] && (text[length] != ' ' || (length && text[length - 1] == ',')))
			length++;
		if (length < sizeof(word)) {
			snprintf(word, sizeof(word), "%.*s", (int)length, text);
			probe->args[i] = parse_argument(arch, word);
		}
		text += length + strspn(text + length, " ");
	}
}

/* A note that points at anything else is stale or forged. */
static bool has_probeable_nop(const struct module *module, uint64_t address)
{
	struct instruction instruction;

	return decode_at(module, address, &instruction) && instruction.padding &&
	       instruction.probeable;
}

static void add_probe(struct module *module, const char *note, size_t size, uint64_t base)
{
	struct {
		uint64_t address, base, semaphore;
	} fixed;
	const char *strings[3], *at = note + sizeof(fixed), *end = note + size;
	const struct segment *segment;
	struct usdt_probe *probe;
	uint64_t moved, offset;

	for (size_t i = 0; i < ARRAY_LENGTH(strings); i++) {
		strings[i] = at;
		at = at < end ? memchr(at, '\0', end - at) : NULL;
		if (!at)
			return;
		at++;
	}
	memcpy(&fixed, note, sizeof(fixed));
	/* prelink moves a file without correcting its notes. */
	moved = base && fixed.base ? base - fixed.base : 0;
	if (!module_file_offset(module, fixed.address + moved, &offset) ||
	    !has_probeable_nop(module, fixed.address + moved))
		return;
	probe = VEC_ADD(&module->probes);
	if (!probe)
		return;
	probe->provider = strings[0];
	probe->name = strings[1];
	probe->address = fixed.address + moved;
	segment = fixed.semaphore ? module_segment_at(module, fixed.semaphore + moved) : NULL;
	if (segment)
		probe->semaphore_offset =
			fixed.semaphore + moved - segment->address + segment->offset;
	parse_arguments(module->arch, strings[2], probe);
}

static void read_probes(struct module *module)
{
	Elf *elf = module_elf(module);
	GElf_Shdr header;
	uint64_t base = section_named(elf, ".stapsdt.base", &header) ? header.sh_addr : 0;
	Elf_Data *data = elf_getdata(section_named(elf, ".note.stapsdt", &header), NULL);
	size_t name, value;
	GElf_Nhdr note;

	for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &value));)
		if (note.n_type == NT_STAPSDT && note.n_namesz == sizeof("stapsdt") &&
		    !memcmp((const char *)data->d_buf + name, "stapsdt", sizeof("stapsdt")) &&
		    note.n_descsz > 3 * sizeof(uint64_t))
			add_probe(module, (const char *)data->d_buf + value, note.n_descsz, base);
}

const struct usdt_probe *module_usdt_probes(struct module *module, size_t *count)
{
	if (!module->tried.usdt && module->arch)
		read_probes(module);
	module->tried.usdt = true;
	*count = module->probes.count;
	return module->probes.items;
}
