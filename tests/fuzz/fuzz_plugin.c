/* A plug-in's file: its exports, its relocations, and the tables of every format in its data. */
#include "binary/module_set.h"
#include "discover/plugins/list.h"
#include "plugins/scan.h"

#include <sys/mman.h>
#include <unistd.h>

static void take_table(void *context, const struct loaded_file *loaded, uint64_t address,
		       const struct plugin_table *table)
{
	uint64_t offset;

	(void)context, (void)address;
	if (!module_file_offset(loaded->file->module, table->process[0], &offset))
		abort();
}

static void scan_for_all_formats(struct module *module)
{
	struct plugin_file file = { module, .formats = (1U << PLUGIN_FORMATS) - 1 };
	struct scan scan = { .listener.on_table = take_table };
	struct image image = image_open(module);

	scan_image(&scan, &file, &image);
	image_close(&image);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct module_set *modules = module_set_new(NULL, 0, false);
	int fd = memfd_create("input", 0);
	FILE *out = fopen("/dev/null", "w");
	struct module *module;

	if (!modules || !out || write(fd, data, size) != (ssize_t)size)
		abort();
	module = module_set_add_file(modules, fd, "/nonexistent/input", -1);
	if (module) {
		plugins_list(module, out);
		scan_for_all_formats(module);
	}
	fclose(out);
	module_set_free(modules);
	return 0;
}
