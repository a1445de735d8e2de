#include "plugins/bundle.h"

#include "binary/elf_file.h"

#include <ctype.h>
#include <limits.h>
#include <serd/serd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_FILE_BYTES (8 << 20)
#define MAX_BUNDLE_BYTES (64 << 20)
#define MAX_ENTRIES 16384
#define MAX_FILES_OF_ENTRY 8
#define MAX_NAME_BYTES 255
#define MAX_URI_BYTES 4096
#define MAX_PREFIXES 256
#define MAX_STACK_BYTES (64 << 10)

#define LV2 "http://lv2plug.in/ns/lv2core#"
#define RDF_TYPE "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
#define SEE_ALSO "http://www.w3.org/2000/01/rdf-schema#seeAlso"
#define DOAP_NAME "http://usefulinc.com/ns/doap#name"

struct parser {
	struct bundle *bundle;
	SerdEnv *names;
	bool is_manifest;
	unsigned prefixes;
};

static const char *text_of(const SerdNode *node)
{
	return node->buf ? (const char *)node->buf : "";
}

static SerdStatus set_base(void *context, const SerdNode *uri)
{
	struct parser *parser = context;

	if (uri->n_bytes > MAX_URI_BYTES || ++parser->prefixes > MAX_PREFIXES)
		return SERD_ERR_BAD_SYNTAX;
	return serd_env_set_base_uri(parser->names, uri);
}

static SerdStatus set_prefix(void *context, const SerdNode *name, const SerdNode *uri)
{
	struct parser *parser = context;

	if (uri->n_bytes > MAX_URI_BYTES || ++parser->prefixes > MAX_PREFIXES)
		return SERD_ERR_BAD_SYNTAX;
	return serd_env_set_prefix(parser->names, name, uri);
}

static SerdStatus stay_quiet(void *context, const SerdError *error)
{
	(void)context, (void)error;
	return SERD_SUCCESS;
}

/* serd 0.30 reads past the end of a URI that ends in half an escape. */
static bool has_whole_escapes(const char *uri)
{
	for (const char *at = uri; (at = strchr(at, '%')); at++)
		if (!isxdigit((unsigned char)at[1]) || !isxdigit((unsigned char)at[2]))
			return false;
	return true;
}

/* Free it; NULL unless URI is a file's. */
static char *path_of(const SerdNode *uri)
{
	bool is_file = !strncmp(text_of(uri), "file:///", 8) && has_whole_escapes(text_of(uri));
	uint8_t *path = is_file ? serd_file_uri_parse(uri->buf, NULL) : NULL;
	char *copy = path ? strndup((char *)path, PATH_MAX) : NULL;

	serd_free(path);
	return copy;
}

/* The name in no language is the one that hosts fall back on. */
static void take_name(struct bundle_entry *entry, const SerdNode *name, const SerdNode *language)
{
	bool has_language = language && language->buf;

	if (!name->n_bytes || (entry->name && (has_language || !entry->name_has_language)))
		return;
	free(entry->name);
	entry->name = strndup(text_of(name), MAX_NAME_BYTES);
	entry->name_has_language = has_language;
}

static void take_link(struct bundle_entry *entry, const char *predicate, const SerdNode *object)
{
	char *path = path_of(object);

	if (!strcmp(predicate, RDF_TYPE)) {
		entry->is_plugin |= !strcmp(text_of(object), LV2 "Plugin");
	} else if (!strcmp(predicate, LV2 "binary") && !entry->binary) {
		entry->binary = path;
		return;
	} else if (!strcmp(predicate, SEE_ALSO) && path &&
		   entry->files.count < MAX_FILES_OF_ENTRY && VEC_APPEND(&entry->files, &path, 1)) {
		return;
	}
	free(path);
}

static SerdStatus take_statement(void *context, SerdStatementFlags flags, const SerdNode *graph,
				 const SerdNode *subject, const SerdNode *predicate,
				 const SerdNode *object, const SerdNode *datatype,
				 const SerdNode *language)
{
	struct parser *parser = context;
	struct table *entries = &parser->bundle->entries;
	struct bundle_entry *entry;
	SerdNode uri, verb, link;

	(void)flags, (void)graph, (void)datatype;
	if (subject->type == SERD_BLANK)
		return SERD_SUCCESS;
	uri = serd_env_expand_node(parser->names, subject);
	verb = serd_env_expand_node(parser->names, predicate);
	entry = parser->is_manifest && uri.buf && uri.n_bytes <= MAX_URI_BYTES &&
				entries->count < MAX_ENTRIES
			? table_get(entries, uri.buf, strlen(text_of(&uri)), sizeof(*entry))
			: bundle_find(parser->bundle, text_of(&uri));
	if (entry && object->type == SERD_LITERAL) {
		if (!strcmp(text_of(&verb), DOAP_NAME))
			take_name(entry, object, language);
	} else if (entry && object->type != SERD_BLANK && parser->is_manifest) {
		link = serd_env_expand_node(parser->names, object);
		take_link(entry, text_of(&verb), &link);
		serd_node_free(&link);
	}
	serd_node_free(&uri);
	serd_node_free(&verb);
	return SERD_SUCCESS;
}

/* The parser's input, which ends early once its recursion has used too much of our stack. */
struct source {
	const char *next, *stack_start;
};

static size_t read_byte(void *buffer, size_t size, size_t count, void *context)
{
	struct source *source = context;

	(void)size, (void)count;
	if (source->stack_start - (const char *)__builtin_frame_address(0) > MAX_STACK_BYTES)
		source->next = "";
	*(char *)buffer = *source->next;
	if (!*source->next)
		return 0;
	source->next++;
	return 1;
}

static int never_fails(void *context)
{
	(void)context;
	return 0;
}

void bundle_parse(struct bundle *bundle, const char *path, const char *text, bool is_manifest)
{
	SerdNode base = serd_node_new_file_uri((const uint8_t *)path, NULL, NULL, true);
	struct parser parser = { bundle, serd_env_new(&base), is_manifest, 0 };
	struct source source = { text, __builtin_frame_address(0) };
	SerdReader *reader = parser.names ? serd_reader_new(SERD_TURTLE, &parser, NULL, set_base,
							    set_prefix, take_statement, NULL)
					  : NULL;

	if (reader) {
		serd_reader_set_strict(reader, true);
		serd_reader_set_error_sink(reader, stay_quiet, NULL);
		serd_reader_read_source(reader, read_byte, never_fails, &source, NULL, 1);
		serd_reader_free(reader);
	}
	serd_env_free(parser.names);
	serd_node_free(&base);
}

static bool read_file(struct bundle *bundle, const char *path, bool is_manifest)
{
	struct stat status;
	char *text = NULL;
	ssize_t size = -1;
	int fd;

	if (table_find(&bundle->files_read, path, strlen(path)) ||
	    !table_get(&bundle->files_read, path, strlen(path), 1))
		return false;
	fd = open_regular_file(bundle->root, path, true);
	if (fd < 0)
		return false;
	if (!fstat(fd, &status) && status.st_size <= MAX_FILE_BYTES &&
	    bundle->bytes_read < MAX_BUNDLE_BYTES)
		text = calloc(status.st_size + 1, 1);
	if (text)
		size = read(fd, text, status.st_size);
	close(fd);
	if (size > 0) {
		bundle->bytes_read += size;
		bundle_parse(bundle, path, text, is_manifest);
	}
	free(text);
	return size > 0;
}

bool bundle_open(struct bundle *bundle, const char *binary)
{
	const char *slash = strrchr(binary, '/');
	char path[PATH_MAX];

	if (*binary != '/')
		return false;
	snprintf(path, sizeof(path), "%.*s/manifest.ttl", (int)(slash - binary), binary);
	return read_file(bundle, path, true);
}

void bundle_free(struct bundle *bundle)
{
	TABLE_EACH(struct bundle_entry, entry, &bundle->entries) {
		VEC_EACH(file, &entry->files)
			free(*file);
		VEC_FREE(&entry->files);
		free(entry->binary);
		free(entry->name);
	}
	table_free(&bundle->entries);
	table_free(&bundle->files_read);
}

bool bundle_entry_is_in(const struct bundle_entry *entry, const char *binary)
{
	return entry && entry->is_plugin && entry->binary &&
	       !strcmp(basename(entry->binary), basename(binary));
}

struct bundle_entry *bundle_find(const struct bundle *bundle, const char *uri)
{
	return table_find(&bundle->entries, uri, strlen(uri));
}

const char *bundle_name(struct bundle *bundle, struct bundle_entry *entry)
{
	VEC_EACH(file, &entry->files)
		if (!entry->name)
			read_file(bundle, *file, false);
	return entry->name;
}
