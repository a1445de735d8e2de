/* pprof's profile.proto. Repeated fields may interleave, so each part goes out when first met. */
#include "format/pprof/write.h"

#include "format/pprof/protobuf.h"
#include "format/profile/profile.h"

#include <inttypes.h>

enum field {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING_TABLE = 6,
	PROFILE_TIME_NANOS = 9,
	PROFILE_DURATION_NANOS = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,

	VALUE_TYPE_TYPE = 1,
	VALUE_TYPE_UNIT = 2,

	SAMPLE_LOCATION_ID = 1,
	SAMPLE_VALUE = 2,

	MAPPING_ID = 1,
	MAPPING_MEMORY_LIMIT = 3,
	MAPPING_FILENAME = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_INLINE_FRAMES = 10,

	LOCATION_ID = 1,
	LOCATION_MAPPING_ID = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4,

	LINE_FUNCTION_ID = 1,
	LINE_LINE = 2,

	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_FILENAME = 4,
};

/* Addresses are those of the ELF file, so each mapping starts at 0. */
struct mapping {
	uint64_t id, limit;
	const struct module_info *module;
};

struct writer {
	struct profile profile;
	struct table mappings, functions, locations;
	struct message top, part, location, line, ids, values;
	bool out_of_memory;
};

static uint64_t string(struct writer *writer, const char *text)
{
	return text ? profile_name(&writer->profile, text) : 0;
}

/* Numbers keys from 1; *ADDED says whether this one is new. */
static uint64_t id_of(struct writer *writer, struct table *table, const void *key, size_t size,
		      bool *added)
{
	uint64_t *id = table_get(table, key, size, sizeof(*id));

	*added = id && !*id;
	if (*added)
		*id = table->count;
	writer->out_of_memory |= !id;
	return id ? *id : 0;
}

/* MODULE is interned, so its address is its identity. */
static struct mapping *mapping_of(struct writer *writer, const char *module)
{
	struct mapping *mapping =
		table_get(&writer->mappings, &module, sizeof(module), sizeof(*mapping));

	if (mapping && !mapping->id)
		mapping->id = writer->mappings.count;
	writer->out_of_memory |= !mapping;
	return mapping;
}

/* With no system_name, pprof does not demangle the name again. */
static uint64_t add_function(struct writer *writer, const struct path_step *step)
{
	uint64_t key[] = { step->name, string(writer, step->frame ? step->frame->file : NULL) };
	bool added;
	uint64_t id = id_of(writer, &writer->functions, key, sizeof(key), &added);

	if (added) {
		message_add_number(&writer->part, FUNCTION_ID, id);
		message_add_number(&writer->part, FUNCTION_NAME, key[0]);
		message_add_number(&writer->part, FUNCTION_FILENAME, key[1]);
		message_add_message(&writer->top, PROFILE_FUNCTION, &writer->part);
	}
	return id;
}

/* One location for the steps from FIRST to HOST, the function that the others are inlined in. */
static uint64_t add_location(struct writer *writer, const struct path_step *first,
			     const struct path_step *host)
{
	struct mapping *mapping = host->module ? mapping_of(writer, host->module) : NULL;
	uint64_t address = host->frame ? host->frame->address : 0, id;
	struct message *location = &writer->location;
	bool added;

	if (mapping && address >= mapping->limit)
		mapping->limit = saturating_add(address, 1);
	location->bytes.count = 0;
	message_add_number(location, LOCATION_MAPPING_ID, mapping ? mapping->id : 0);
	message_add_number(location, LOCATION_ADDRESS, address);
	for (const struct path_step *step = first; step <= host; step++) {
		message_add_number(&writer->line, LINE_FUNCTION_ID, add_function(writer, step));
		message_add_number(&writer->line, LINE_LINE, step->frame ? step->frame->line : 0);
		message_add_message(location, LOCATION_LINE, &writer->line);
	}
	id = id_of(writer, &writer->locations, location->bytes.items, location->bytes.count,
		   &added);
	if (added) {
		message_add_number(location, LOCATION_ID, id);
		message_add_message(&writer->top, PROFILE_LOCATION, location);
	}
	return id;
}

static uint64_t as_int64(uint64_t value)
{
	return value > INT64_MAX ? INT64_MAX : value;
}

static void add_sample(struct writer *writer, const struct profile_entry *entry)
{
	struct profile *profile = &writer->profile;
	const struct path_step *end;

	if (!profile_path(profile, entry))
		return;
	end = profile->path.items + profile->path.count;
	for (const struct path_step *first = profile->path.items, *host; first < end;
	     first = host + 1) {
		host = first;
		while (host + 1 < end && host->frame && host->frame->inlined && host[1].frame)
			host++;
		message_add_varint(&writer->ids, add_location(writer, first, host));
	}
	for (int measure = 0; measure < MEASURE_COUNT; measure++)
		if (measure_name(profile->snapshot, measure))
			message_add_varint(&writer->values, as_int64(entry->weights.of[measure]));
	message_add_message(&writer->part, SAMPLE_LOCATION_ID, &writer->ids);
	message_add_message(&writer->part, SAMPLE_VALUE, &writer->values);
	message_add_message(&writer->top, PROFILE_SAMPLE, &writer->part);
}

static void add_value_type(struct writer *writer, enum field field, enum measure measure)
{
	const char *unit = measure == MEASURE_CALLS ? "count" : "nanoseconds";

	message_add_number(&writer->part, VALUE_TYPE_TYPE,
			   string(writer, measure_name(writer->profile.snapshot, measure)));
	message_add_number(&writer->part, VALUE_TYPE_UNIT, string(writer, unit));
	message_add_message(&writer->top, field, &writer->part);
}

static void add_header(struct writer *writer, const struct cbt_snapshot *snapshot)
{
	enum measure shown = main_measure(snapshot);
	char comment[80];

	for (int measure = 0; measure < MEASURE_COUNT; measure++)
		if (measure_name(snapshot, measure))
			add_value_type(writer, PROFILE_SAMPLE_TYPE, measure);
	message_add_number(&writer->top, PROFILE_DEFAULT_SAMPLE_TYPE,
			   string(writer, measure_name(snapshot, shown)));
	message_add_number(&writer->top, PROFILE_TIME_NANOS, (uint64_t)snapshot->started_at);
	message_add_number(&writer->top, PROFILE_DURATION_NANOS, as_int64(snapshot->elapsed_ns));
	add_value_type(writer, PROFILE_PERIOD_TYPE, shown);
	message_add_number(&writer->top, PROFILE_PERIOD,
			   snapshot->sample_period_ns ? as_int64(snapshot->sample_period_ns) : 1);
	if (snapshot_lost(snapshot)) {
		snprintf(comment, sizeof(comment), "cbtrace lost %" PRIu64 " events",
			 snapshot_lost(snapshot));
		message_add_number(&writer->top, PROFILE_COMMENT, string(writer, comment));
	}
	VEC_EACH(module, &snapshot->modules) {
		struct mapping *mapping = module->name ? mapping_of(writer, module->name) : NULL;

		if (mapping)
			mapping->module = module;
	}
}

static void add_mapping(struct writer *writer, const struct mapping *mapping)
{
	const struct module_info *module = mapping->module;
	const char *name = *(const char *const *)table_key(mapping);

	message_add_number(&writer->part, MAPPING_ID, mapping->id);
	message_add_number(&writer->part, MAPPING_MEMORY_LIMIT, mapping->limit);
	message_add_number(&writer->part, MAPPING_FILENAME,
			   string(writer, module && module->path ? module->path : name));
	message_add_number(&writer->part, MAPPING_BUILD_ID,
			   string(writer, module ? module->build_id : NULL));
	/* Functions, files, lines and inlined frames are all given: pprof need open no binary. */
	for (int field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
		message_add_number(&writer->part, field, true);
	message_add_message(&writer->top, PROFILE_MAPPING, &writer->part);
}

static void write_profile(struct writer *writer, FILE *out)
{
	add_header(writer, writer->profile.snapshot);
	VEC_EACH(entry, &writer->profile.entries) {
		add_sample(writer, entry);
		message_flush(&writer->top, out);
	}
	TABLE_EACH(struct mapping, mapping, &writer->mappings)
		add_mapping(writer, mapping);
	VEC_EACH(name, &writer->profile.names) {
		message_add_string(&writer->top, PROFILE_STRING_TABLE, *name);
		message_flush(&writer->top, out);
	}
}

int pprof_write(const struct cbt_snapshot *snapshot, const struct cbt_render_options *options,
		FILE *out, struct cbt_error *error)
{
	struct writer writer = { 0 };
	struct message *messages[] = { &writer.top,  &writer.part, &writer.location,
				       &writer.line, &writer.ids,  &writer.values };
	bool ok = profile_build(&writer.profile, snapshot);

	(void)options;
	if (ok)
		write_profile(&writer, out);
	ok = ok && !writer.out_of_memory && !writer.profile.out_of_memory;
	for (size_t i = 0; i < ARRAY_LENGTH(messages); i++) {
		ok = ok && !messages[i]->out_of_memory;
		VEC_FREE(&messages[i]->bytes);
	}
	table_free(&writer.mappings);
	table_free(&writer.functions);
	table_free(&writer.locations);
	profile_free(&writer.profile);
	return ok ? 0 : fail_memory(error);
}
