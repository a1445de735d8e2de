/* Finds a libwebsockets application's callbacks in its protocol tables. */
#include "frameworks/lws_reasons.h"
#include "frameworks/table.h"
#include "plan/modules.h"

#define MAX_PROTOCOLS 64
#define MAX_BUFFER_SIZE (1U << 28)
/* Where a structure points to its protocols depends on how the library was configured. */
#define SEARCHED_WORDS 160

/* struct lws_protocols, the same since version 2.2. */
struct protocol {
	uint64_t name, callback, session_size, rx_size, id, user, tx_size;
};

static bool is_name(const struct process *process, uint64_t address)
{
	char text[128];
	size_t size = process_read(process, address, text, sizeof(text));

	for (size_t i = 0; i < size; i++)
		if (text[i] < ' ' || text[i] > '~')
			return text[i] == '\0';
	return false;
}

static bool read_protocol(const struct process *process, uint64_t address,
			  struct protocol *protocol)
{
	return address % 8 == 0 &&
	       process_read(process, address, protocol, sizeof(*protocol)) == sizeof(*protocol) &&
	       protocol->session_size < MAX_BUFFER_SIZE && protocol->rx_size < MAX_BUFFER_SIZE &&
	       protocol->tx_size < MAX_BUFFER_SIZE &&
	       process_mapping_at(process, protocol->callback) && is_name(process, protocol->name);
}

static void add_writes(struct framework_use *use)
{
	struct callback callback = {
		.name = "lws_write",
		.never_periodic = true,
		.optional = true,
		.client = { .wanted = true, .index = 0, .size = 8 },
		.bytes = { .wanted = true, .index = 2, .size = 8, .is_signed = true },
	};
	struct cbt_error error;

	if (!use->served)
		return;
	VEC_EACH(mapping, &use->process->mappings) {
		if (mapping->gone || !use_is_provided_by(use, mapping->module))
			continue;
		callback.module = mapping->module;
		callback.address = modules_find_function(use->plan, callback.module, callback.name);
		if (callback.address && functions_add(use->plan, &callback, &error) < 0)
			plan_note(use->plan, true, "sent bytes are not counted: %s", error.message);
	}
}

static void add_protocol(struct framework_use *use, const struct protocol *protocol)
{
	const struct callback settings = {
		.never_periodic = true,
		.key = { .wanted = true, .index = 1, .size = 4, .is_signed = true },
		.client = { .wanted = true, .index = 0, .size = 8 },
		.bytes = { .wanted = true, .index = 4, .size = 8, .is_signed = true },
		.scheme = &lws_reasons,
	};

	use_add_callback(use, function_in_memory(use->process, protocol->callback), settings);
}

/* Adds the protocols from ADDRESS on, and returns how many there were. */
static int add_table(struct framework_use *use, uint64_t address)
{
	struct protocol protocol;
	int count = 0;

	while (count < MAX_PROTOCOLS &&
	       read_protocol(use->process, address + count * sizeof(protocol), &protocol)) {
		add_protocol(use, &protocol);
		count++;
	}
	return count;
}

/* The last row of any table of names and functions looks like a protocol; its neighbour not. */
static bool ends_another_table(const struct process *process, uint64_t address)
{
	uint64_t before[6];

	if (process_read(process, address - sizeof(before), before, sizeof(before)) !=
	    sizeof(before))
		return false;
	for (size_t i = 0; i + 1 < ARRAY_LENGTH(before); i++)
		if (function_in_memory(process, before[i + 1]).module &&
		    !function_in_memory(process, before[i]).module && is_name(process, before[i]))
			return true;
	return false;
}

static bool is_terminated(const struct process *process, uint64_t address)
{
	struct protocol protocol;
	uint64_t end[4];
	int count = 0;

	while (count < MAX_PROTOCOLS && read_protocol(process, address, &protocol)) {
		address += sizeof(protocol);
		count++;
	}
	return count && process_read(process, address, end, sizeof(end)) == sizeof(end) &&
	       !(end[1] | end[2] | end[3]);
}

static void visit(struct framework_use *use, uint64_t address, uint64_t word)
{
	uint64_t table = address - offsetof(struct protocol, callback);

	if (process_mapping_at(use->process, word) && is_terminated(use->process, table) &&
	    !ends_another_table(use->process, table))
		add_table(use, table);
}

static void read_memory(struct framework_use *use, const struct mapping *mapping)
{
	static const char *const telltales[] = { "lws_create_context", "lws_create_vhost",
						 "lws_write", "lws_callback_on_writable" };
	bool is_user = mapping->module == use->process->executable &&
		       use_is_provided_by(use, mapping->module);

	for (size_t i = 0; i < ARRAY_LENGTH(telltales); i++)
		is_user = is_user || module_imports(mapping->module, telltales[i]);
	if (!is_user || framework_of_module(mapping->module))
		return;
	use_scan_data(use, mapping, visit);
	add_writes(use);
}

/* The argument is a context's settings or a connection: both point to protocols somewhere. */
static void read_argument(struct framework_use *use, const uint64_t *args)
{
	uint64_t words[SEARCHED_WORDS], list[MAX_PROTOCOLS];
	size_t count = process_read(use->process, args[0], words, sizeof(words)) / sizeof(*words);

	for (size_t i = 0; i < count; i++) {
		size_t listed;

		if (words[i] <= UINT16_MAX)
			continue;
		if (is_terminated(use->process, words[i])) {
			add_table(use, words[i]);
			break;
		}
		/* pprotocols: a list of pointers to single protocols. */
		listed = process_read(use->process, words[i], list, sizeof(list)) / sizeof(*list);
		for (size_t j = 0; j < listed && add_table(use, list[j]); j++)
			count = 0;
	}
	add_writes(use);
}

static const struct hook hooks[] = {
	{ "lws_create_context", .arguments = { 0 }, .on_call = read_argument },
	{ "lws_create_vhost", .arguments = { 1 }, .on_call = read_argument },
	{ "lws_callback_on_writable", .arguments = { 0 }, .is_busy = true,
	  .on_call = read_argument },
	{ 0 },
};

const struct framework framework_lws = {
	.preset = "lws",
	.title = "libwebsockets",
	.libraries = NAMES("libwebsockets"),
	.hooks = hooks,
	.read_memory = read_memory,
};
