#include "binary/debug_file.h"

#include "binary/elf_file.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"
#define FLATPAK_DEBUG_DIR "/app/lib/debug"

struct debug_finder {
	VEC(char *) directories;
	struct table paths; /* of the files below those, by build id */
	bool indexed;
	bool use_debuginfod;
	struct debuginfod *debuginfod;
	struct meter *meter;
};

struct search {
	const char *build_id; /* if empty, the checksum decides */
	uint32_t checksum;
	const struct stat *not_this;
	int fd; /* the first file that matched */
};

static bool has_checksum(int fd, off_t size, uint32_t expected)
{
	uint8_t block[16384];
	uLong checksum = 0;

	if ((uint64_t)size > MAX_FILE_CONTENT)
		return false;
	for (ssize_t at = 0, got; at < size && (got = pread(fd, block, sizeof(block), at)) > 0;
	     at += got)
		checksum = crc32(checksum, block, got);
	return checksum == expected;
}

/* Leaves BUILD_ID alone for a stripped file, which would hide one that knows more. */
static void read_useful_build_id(int fd, char *build_id)
{
	struct elf_file file;
	const void *bytes;
	GElf_Shdr header;
	ssize_t size;

	if (!elf_file_open(&file, fd))
		return;
	size = dwelf_elf_gnu_build_id(file.elf, &bytes);
	if (size > 0 && (section_of_type(file.elf, SHT_SYMTAB, &header) ||
			 section_named(file.elf, ".debug_info", &header) ||
			 section_named(file.elf, ".debug_str", &header)))
		format_build_id(bytes, size, build_id);
	elf_end(file.elf);
}

static bool matches(const struct search *search, int fd)
{
	char build_id[2 * BUILD_ID_MAX + 1] = "";
	struct stat status;

	if (fstat(fd, &status) || (search->not_this && search->not_this->st_dev == status.st_dev &&
				   search->not_this->st_ino == status.st_ino))
		return false;
	if (!search->build_id[0])
		return has_checksum(fd, status.st_size, search->checksum);
	read_useful_build_id(fd, build_id);
	return !strcmp(build_id, search->build_id);
}

static void consider(struct search *search, int fd)
{
	if (fd >= 0 && matches(search, fd))
		search->fd = fd;
	else if (fd >= 0)
		close(fd);
}

/* ROOT_FD is the target's root, or -1 for ours. */
PRINTF_LIKE(3, 4)
static void try_path(struct search *search, int root_fd, const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;
	int length;

	va_start(args, format);
	length = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	if (search->fd < 0 && length < (int)sizeof(path))
		consider(search,
			 open_regular_file(root_fd < 0 ? AT_FDCWD : root_fd, path, root_fd >= 0));
}

static void try_build_id(struct search *search, int root_fd, const char *directory)
{
	if (strlen(search->build_id) > 2)
		try_path(search, root_fd, "%s/.build-id/%.2s/%s.debug", directory, search->build_id,
			 search->build_id + 2);
}

static void try_given_directories(struct search *search, const struct debug_finder *finder,
				  const char *name)
{
	VEC_EACH(directory, &finder->directories) {
		try_build_id(search, -1, *directory);
		if (strchr(name, '/'))
			continue;
		try_path(search, -1, "%s/%s.debug", *directory, name);
		try_path(search, -1, "%s/%s", *directory, name);
	}
}

static void index_file(struct table *paths, const char *path)
{
	char build_id[2 * BUILD_ID_MAX + 1] = "", *known;
	int fd = open_regular_file(AT_FDCWD, path, false);

	if (fd < 0)
		return;
	read_useful_build_id(fd, build_id);
	close(fd);
	if (!build_id[0] || table_find(paths, build_id, strlen(build_id)))
		return;
	known = table_get(paths, build_id, strlen(build_id), strlen(path) + 1);
	if (known)
		memcpy(known, path, strlen(path) + 1);
}

static void index_directory(struct table *paths, char *directory)
{
	FTS *tree = fts_open((char *[]){ directory, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV, NULL);
	const FTSENT *entry;

	if (!tree)
		return;
	while ((entry = fts_read(tree)))
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			index_file(paths, entry->fts_path);
	fts_close(tree);
}

/* In a build tree the file can be anywhere, under any name. The tree is read once. */
static void try_whole_directories(struct search *search, struct debug_finder *finder)
{
	const char *path;

	if (search->fd >= 0)
		return;
	if (!finder->indexed) {
		VEC_EACH(directory, &finder->directories)
			index_directory(&finder->paths, *directory);
		finder->indexed = true;
	}
	path = table_find(&finder->paths, search->build_id, strlen(search->build_id));
	if (path)
		try_path(search, -1, "%s", path);
}

static void try_system_directories(struct search *search, int root_fd)
{
	if (root_fd >= 0) {
		try_build_id(search, root_fd, SYSTEM_DEBUG_DIR);
		try_build_id(search, root_fd, FLATPAK_DEBUG_DIR);
	}
	try_build_id(search, -1, SYSTEM_DEBUG_DIR);
}

/* The client library is loaded only on request: it brings in an HTTP and a TLS library. */
struct debuginfod {
	void *client;
	int (*find)(void *client, const unsigned char *build_id, int length, char **path);
	void (*end)(void *client);
};

static _Thread_local struct {
	struct meter *meter;
	const char *build_id;
} download;

/* Nonzero gives the download up. */
static int note_download(void *client, long done, long total)
{
	(void)client;
	return !meter_step(download.meter, "downloading the debug file", download.build_id, done,
			   total > 0 ? total : 0);
}

static struct debuginfod *debuginfod_load(void)
{
	void *library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
	struct debuginfod *debuginfod = library ? calloc(1, sizeof(*debuginfod)) : NULL;
	void *(*begin)(void);
	void (*on_progress)(void *client, int (*note)(void *client, long done, long total));

	if (debuginfod) {
		begin = dlsym(library, "debuginfod_begin");
		debuginfod->find = dlsym(library, "debuginfod_find_debuginfo");
		debuginfod->end = dlsym(library, "debuginfod_end");
		on_progress = dlsym(library, "debuginfod_set_progressfn");
		if (begin && on_progress && debuginfod->find && debuginfod->end)
			debuginfod->client = begin();
		if (debuginfod->client)
			on_progress(debuginfod->client, note_download);
	}
	if (library)
		dlclose(library);
	return debuginfod;
}

struct debug_finder *debug_finder_new(const char *const *directories, size_t count, bool debuginfod)
{
	struct debug_finder *finder = calloc(1, sizeof(*finder));

	if (!finder)
		return NULL;
	finder->use_debuginfod = debuginfod;
	for (size_t i = 0; i < count; i++) {
		char **copy = VEC_ADD(&finder->directories);

		if (copy)
			*copy = strdup(directories[i]);
		if (!copy || !*copy) {
			debug_finder_free(finder);
			return NULL;
		}
	}
	return finder;
}

void debug_finder_free(struct debug_finder *finder)
{
	if (!finder)
		return;
	if (finder->debuginfod && finder->debuginfod->client)
		finder->debuginfod->end(finder->debuginfod->client);
	free(finder->debuginfod);
	VEC_EACH(directory, &finder->directories)
		free(*directory);
	VEC_FREE(&finder->directories);
	table_free(&finder->paths);
	free(finder);
}

void debug_finder_set_meter(struct debug_finder *finder, struct meter *meter)
{
	finder->meter = meter;
}

bool debug_finder_downloads(const struct debug_finder *finder)
{
	return finder->use_debuginfod;
}

static void try_debuginfod(struct search *search, struct debug_finder *finder)
{
	if (search->fd >= 0 || !finder->use_debuginfod || !search->build_id[0])
		return;
	if (!finder->debuginfod)
		finder->debuginfod = debuginfod_load();
	download.meter = finder->meter;
	download.build_id = search->build_id;
	if (finder->debuginfod && finder->debuginfod->client)
		consider(search, finder->debuginfod->find(finder->debuginfod->client,
							  (const unsigned char *)search->build_id,
							  0, NULL));
}

int find_debug_file(struct debug_finder *finder, int root_fd, const char *name,
		    const char *build_id)
{
	struct search search = { .build_id = build_id, .fd = -1 };

	/* It may come from a capture, and goes into a path and a URL. */
	if (!build_id[0] || build_id[strspn(build_id, "0123456789abcdef")])
		return -1;
	try_given_directories(&search, finder, name);
	try_system_directories(&search, root_fd);
	try_whole_directories(&search, finder);
	try_debuginfod(&search, finder);
	return search.fd;
}

static int directory_length(const struct module *module)
{
	return (int)(module_name(module) - module->path);
}

static void try_debuglink(struct search *search, const struct module *module, const char *link)
{
	int length = directory_length(module);

	try_path(search, module->root_fd, "%.*s%s", length, module->path, link);
	try_path(search, module->root_fd, "%.*s.debug/%s", length, module->path, link);
	try_path(search, module->root_fd, SYSTEM_DEBUG_DIR "%.*s%s", length, module->path, link);
}

static void try_local_files(struct search *search, struct module *module)
{
	Elf *elf = module_elf(module);
	const char *link = elf ? dwelf_elf_gnu_debuglink(elf, &search->checksum) : NULL;

	if (link && strchr(link, '/'))
		link = NULL;
	if (!link && !module->build_id[0])
		return;
	try_given_directories(search, module->finder, module_name(module));
	if (link)
		try_given_directories(search, module->finder, link);
	try_system_directories(search, module->root_fd);
	if (link)
		try_debuglink(search, module, link);
}

Elf *module_debug_elf(struct module *module, bool may_download)
{
	struct search search = { module->build_id, 0, &module->identity, -1 };
	Elf *elf = module_elf(module);
	GElf_Shdr header;

	if (module->debug.fd >= 0 || (may_download ? module->tried.download : module->tried.debug))
		return module->debug.elf;
	if (!section_named(elf, ".debug_info", &header) ||
	    !section_of_type(elf, SHT_SYMTAB, &header)) {
		if (!module->tried.debug)
			try_local_files(&search, module);
		if (may_download)
			try_debuginfod(&search, module->finder);
	}
	module->tried.debug = true;
	module->tried.download = may_download;
	elf_file_open(&module->debug, search.fd);
	return module->debug.elf;
}

/* A binary with its symbols has the build id too, but naming it means that binary. */
static bool has_no_code(int fd)
{
	Elf *elf = elf_open(fd);
	GElf_Shdr text;
	bool has_none = elf && !section_named(elf, ".text", &text);

	elf_end(elf);
	return has_none;
}

static bool is_named_after(const char *name, const struct module *module)
{
	size_t length = strlen(module_name(module));

	return !strncmp(name, module_name(module), length) && !strcmp(name + length, ".debug");
}

bool module_has_debug_file(struct module *module, const char *name)
{
	struct search search = { module->build_id, 0, &module->identity, -1 };
	Elf *elf = module_elf(module);
	const char *link = elf ? dwelf_elf_gnu_debuglink(elf, &search.checksum) : NULL;
	int fd = link || module->build_id[0] ? open_regular_file(AT_FDCWD, name, false) : -1;

	if (fd >= 0 && has_no_code(fd))
		consider(&search, fd);
	else if (fd >= 0)
		close(fd);
	if (search.fd < 0)
		return (link && !strcmp(link, name)) || is_named_after(name, module);
	if (module_debug_elf(module, false)) {
		close(search.fd);
	} else {
		module_forget_functions(module);
		elf_file_open(&module->debug, search.fd);
	}
	return true;
}

int find_shared_debug_file(const struct module *module, const char *path, const char *build_id)
{
	struct search search = { .build_id = build_id, .fd = -1 };
	const char *slash = strrchr(path, '/'), *dwz = strstr(path, "/.dwz/");

	if (!build_id[0])
		return -1;
	if (dwz) {
		VEC_EACH(directory, &module->finder->directories)
			try_path(&search, -1, "%s%s", *directory, dwz);
		try_path(&search, module->root_fd, SYSTEM_DEBUG_DIR "%s", dwz);
		try_path(&search, -1, SYSTEM_DEBUG_DIR "%s", dwz);
	}
	try_path(&search, module->root_fd, "%.*s%s", path[0] == '/' ? 0 : directory_length(module),
		 module->path, path);
	if (search.fd >= 0)
		return search.fd;
	return find_debug_file(module->finder, module->root_fd, slash ? slash + 1 : path, build_id);
}
