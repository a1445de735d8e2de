/* Naming a capture's frames afterwards, from debug files that the traced machine lacked. */
#include "binary/module_set.h"
#include "binary/symbolise.h"
#include "model/rewrite.h"

#include <cbtrace/report.h>
#include <string.h>
#include <unistd.h>

#define MAX_INLINED 64

struct debug_file {
	const char *build_id;
	struct module *module;
	bool searched, helped;
};

struct naming {
	struct cbt_snapshot *snapshot;
	struct module_set *modules;
	struct table files; /* by the interned name of the module */
	VEC(struct stack_frame) frames;
	int helped;
};

static struct debug_file *debug_file_of(struct naming *naming, const char *name)
{
	struct debug_file *file = table_find(&naming->files, &name, sizeof(name));

	if (file && !file->searched) {
		file->module = module_set_find_debug(naming->modules, name, file->build_id);
		file->searched = true;
	}
	return file && file->module ? file : NULL;
}

static void add_frame(struct naming *naming, struct stack_frame frame)
{
	struct stack_frame *added = VEC_ADD(&naming->frames);

	if (added)
		*added = frame;
	else
		naming->snapshot->out_of_memory = true;
}

/* FRAME is at an address that has no inlined frames yet. */
static void name_frame(struct naming *naming, struct stack_frame frame)
{
	struct debug_file *file = frame.file ? NULL : debug_file_of(naming, frame.module);
	struct source_frame found[MAX_INLINED];
	size_t count = 0;

	if (file)
		count = module_symbolise(file->module, frame.address, frame.returned, found,
					 MAX_INLINED);
	if (!count || !found[count - 1].function || (frame.function && !found[0].file)) {
		add_frame(naming, frame);
		return;
	}
	naming->helped += !file->helped;
	file->helped = true;
	for (size_t i = 0; i < count; i++) {
		frame.function = found[i].function;
		frame.file = found[i].file;
		frame.offset = found[i].offset;
		frame.line = found[i].line;
		frame.inlined = found[i].inlined;
		add_frame(naming, frame);
	}
}

static const struct stack *name_stack(const struct stack *stack, void *context)
{
	struct naming *naming = context;

	naming->frames.count = 0;
	for (size_t i = 0; i < stack->count; i++) {
		if (stack->frames[i].inlined || (i && stack->frames[i - 1].inlined))
			add_frame(naming, stack->frames[i]);
		else
			name_frame(naming, stack->frames[i]);
	}
	return snapshot_stack(naming->snapshot, naming->frames.items, naming->frames.count,
			      stack->truncated);
}

/* A build id becomes part of a path and of a URL, and a capture can come from anyone. */
static bool is_build_id(const char *text)
{
	return text && strlen(text) >= 4 && !text[strspn(text, "0123456789abcdef")];
}

int cbt_snapshot_name_frames(struct cbt_snapshot *snapshot, const char *const *debug_dirs,
			     size_t count, bool debuginfod, struct cbt_error *error)
{
	struct naming naming = { .snapshot = snapshot };

	for (size_t i = 0; i < count; i++)
		if (access(debug_dirs[i], R_OK))
			return fail(error, "cannot search %s for debug files: %m", debug_dirs[i]);
	naming.modules = module_set_new(debug_dirs, count, debuginfod);
	if (!naming.modules)
		return fail_memory(error);
	VEC_EACH(module, &snapshot->modules) {
		struct debug_file *file;

		if (!is_build_id(module->build_id))
			continue;
		file = table_get(&naming.files, &module->name, sizeof(module->name), sizeof(*file));
		if (file)
			file->build_id = module->build_id;
		snapshot->out_of_memory |= !file;
	}
	snapshot_map_stacks(snapshot, name_stack, &naming);
	if (naming.helped)
		snapshot_normalise(snapshot);
	module_set_free(naming.modules);
	table_free(&naming.files);
	VEC_FREE(&naming.frames);
	return snapshot->out_of_memory ? fail_memory(error) : naming.helped;
}
