#include "binary/ranges.h"

#include "binary/body.h"
#include "binary/elf_file.h"

#include <dwarf.h>
#include <string.h>

#define MAX_ASSUMED_SIZE 65536

struct cursor {
	const uint8_t *at, *end;
};

/* What a common entry says about the entries that refer to it. */
struct encodings {
	uint8_t address, handlers;
	bool understood;
};

static bool read_leb128(struct cursor *cursor, uint64_t *value)
{
	*value = 0;
	for (unsigned shift = 0; cursor->at < cursor->end && shift < 64; shift += 7) {
		*value |= (uint64_t)(*cursor->at & 0x7f) << shift;
		if (!(*cursor->at++ & 0x80))
			return true;
	}
	return false;
}

static bool read_encoded(struct cursor *cursor, uint8_t encoding, uint64_t *value)
{
	static const uint8_t sizes[8] = { [DW_EH_PE_absptr] = 8,
					  [DW_EH_PE_udata2] = 2,
					  [DW_EH_PE_udata4] = 4,
					  [DW_EH_PE_udata8] = 8 };
	unsigned size = sizes[encoding & 7];

	if ((encoding & 0xf) == DW_EH_PE_uleb128)
		return read_leb128(cursor, value);
	if (!size || cursor->end - cursor->at < size)
		return false;
	*value = 0;
	memcpy(value, cursor->at, size);
	cursor->at += size;
	if (encoding & DW_EH_PE_signed && size < 8 && *value >> (8 * size - 1))
		*value |= ~0ULL << 8 * size;
	return true;
}

static struct encodings read_encodings(const Dwarf_CIE *cie)
{
	struct encodings encodings = { DW_EH_PE_absptr, DW_EH_PE_omit, !cie->augmentation[0] };
	struct cursor cursor = { cie->augmentation_data, cie->augmentation_data };
	uint64_t personality;

	if (cie->augmentation[0] != 'z' || !cursor.at)
		return encodings;
	cursor.end += cie->augmentation_data_size;
	for (const char *letter = cie->augmentation + 1; *letter; letter++) {
		uint8_t encoding;

		if (!strchr("RLP", *letter))
			continue;
		if (cursor.at >= cursor.end)
			return encodings;
		encoding = *cursor.at++;
		if (*letter == 'R')
			encodings.address = encoding;
		else if (*letter == 'L')
			encodings.handlers = encoding;
		else if (!read_encoded(&cursor, encoding, &personality))
			return encodings;
	}
	encodings.understood = true;
	return encodings;
}

static void add_range(struct module *module, const Dwarf_FDE *fde, uint64_t fde_address,
		      const struct encodings *encodings)
{
	struct cursor cursor = { fde->start, fde->end };
	unsigned base = encodings->address & 0xf0;
	struct code_range range = { 0 }, *slot;
	uint64_t length, handlers;

	if ((base && base != DW_EH_PE_pcrel) ||
	    !read_encoded(&cursor, encodings->address, &range.start) ||
	    !read_encoded(&cursor, encodings->address, &range.size) || !range.size)
		return;
	if (base)
		range.start += fde_address;
	range.has_handlers = encodings->handlers != DW_EH_PE_omit &&
			     read_leb128(&cursor, &length) &&
			     read_encoded(&cursor, encodings->handlers, &handlers) && handlers;
	slot = VEC_ADD(&module->ranges);
	if (slot)
		*slot = range;
}

static int by_start(const void *left, const void *right)
{
	const struct code_range *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

static void read_ranges(struct module *module)
{
	Elf *elf = module_elf(module);
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(section_named(elf, ".eh_frame", &header), NULL);
	const unsigned char *ident = (const unsigned char *)elf_getident(elf, NULL);
	struct table common = { 0 };
	Dwarf_CFI_Entry entry;

	if (!data || !data->d_buf || !ident)
		return;
	for (Dwarf_Off at = 0, next;
	     !dwarf_next_cfi(ident, data, true, at, &next, &entry) && next > at; at = next) {
		struct encodings *encodings;

		if (dwarf_cfi_cie_p(&entry)) {
			encodings = table_get(&common, &at, sizeof(at), sizeof(*encodings));
			if (encodings)
				*encodings = read_encodings(&entry.cie);
			continue;
		}
		encodings = table_find(&common, &entry.fde.CIE_pointer, sizeof(at));
		if (encodings && encodings->understood)
			add_range(module, &entry.fde,
				  header.sh_addr + (entry.fde.start - (const uint8_t *)data->d_buf),
				  encodings);
	}
	table_free(&common);
	VEC_SORT(&module->ranges, by_start);
}

static int holds_address(const void *key, const void *element)
{
	const struct code_range *range = element;
	uint64_t address = *(const uint64_t *)key;

	return address < range->start ? -1 : address - range->start >= range->size;
}

const struct code_range *module_range_at(struct module *module, uint64_t address)
{
	if (!module->tried.ranges)
		read_ranges(module);
	module->tried.ranges = true;
	if (!module->ranges.count)
		return NULL;
	return bsearch(&address, module->ranges.items, module->ranges.count,
		       sizeof(struct code_range), holds_address);
}

void module_assume_function(struct module *module, uint64_t address)
{
	struct code_range range = { .start = address };
	struct instruction last = { .flow = FLOW_NEXT };
	uint64_t start, size;
	GElf_Shdr text;

	/* An executable segment may hold constants too. */
	if (module_function_bounds(module, address, &start, &size) ||
	    !section_named(module_elf(module), ".text", &text))
		return;
	while (falls_through(&last)) {
		uint64_t next = address + range.size;

		if (range.size > MAX_ASSUMED_SIZE || next - text.sh_addr >= text.sh_size ||
		    module_range_at(module, next) || !decode_at(module, next, &last))
			break;
		range.size += last.size;
	}
	if (range.size && VEC_APPEND(&module->ranges, &range, 1))
		VEC_SORT(&module->ranges, by_start);
}
