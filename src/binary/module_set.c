#include "binary/module_private.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct module_set *module_set_new(const char *const *debug_dirs, size_t count, bool debuginfod)
{
	struct module_set *modules = calloc(1, sizeof(*modules));

	if (!modules)
		return NULL;
	elf_version(EV_CURRENT);
	modules->use_debuginfod = debuginfod;
	for (size_t i = 0; i < count; i++) {
		char **copy = VEC_ADD(&modules->debug_dirs);

		if (copy)
			*copy = strdup(debug_dirs[i]);
		if (!copy || !*copy) {
			module_set_free(modules);
			return NULL;
		}
	}
	return modules;
}

void module_set_free(struct module_set *modules)
{
	if (!modules)
		return;
	VEC_EACH(module, &modules->modules)
		module_free(*module);
	VEC_EACH(root, &modules->roots)
		close(root->fd);
	VEC_EACH(directory, &modules->debug_dirs)
		free(*directory);
	debuginfod_release(modules->debuginfod);
	VEC_FREE(&modules->modules);
	VEC_FREE(&modules->roots);
	VEC_FREE(&modules->debug_dirs);
	table_free(&modules->debug_paths);
	free(modules);
}

size_t module_set_count(const struct module_set *modules)
{
	return modules->modules.count;
}

/* A library that was unloaded, rewritten in place and loaded again keeps its inode. */
static bool same_module(const struct module *old, const struct module *new)
{
	if (old->identity.st_size != new->identity.st_size || !old->image != !new->image)
		return false;
	if (old->image)
		return !memcmp(old->image, new->image, old->identity.st_size);
	return old->identity.st_dev == new->identity.st_dev &&
	       old->identity.st_ino == new->identity.st_ino &&
	       !strcmp(old->build_id, new->build_id);
}

static struct module *add(struct module_set *modules, struct module *module, int root_fd)
{
	struct module **slot;

	if (!module)
		return NULL;
	VEC_EACH(old, &modules->modules) {
		if (same_module(*old, module)) {
			(*old)->identity = module->identity;
			module_free(module);
			return *old;
		}
	}
	slot = VEC_ADD(&modules->modules);
	if (!slot) {
		module_free(module);
		return NULL;
	}
	module->set = modules;
	module->root_fd = root_fd;
	return *slot = module;
}

struct module *module_set_add_file(struct module_set *modules, int fd, const char *path,
				   int root_fd)
{
	return fd < 0 ? NULL : add(modules, module_new(fd, NULL, 0, path), root_fd);
}

struct module *module_set_add_vdso(struct module_set *modules, char *image, size_t size)
{
	return add(modules, module_new(-1, image, size, "[vdso]"), -1);
}

struct module *module_set_find_debug(struct module_set *modules, const char *name,
				     const char *build_id)
{
	if (!build_id || !build_id[0])
		return NULL;
	VEC_EACH(module, &modules->modules)
		if (!strcmp((*module)->build_id, build_id))
			return *module;
	name = name ? name : "";
	return module_set_add_file(modules, find_debug_file(modules, -1, name, build_id), name, -1);
}

int module_set_root(struct module_set *modules, int process_fd)
{
	struct root_directory root = { .fd = openat(process_fd, "root", O_PATH | O_CLOEXEC) };
	struct root_directory *slot = NULL;

	if (root.fd < 0)
		return -1;
	if (!statx(root.fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &root.identity)) {
		VEC_EACH(old, &modules->roots) {
			if (old->identity.stx_mnt_id == root.identity.stx_mnt_id &&
			    old->identity.stx_ino == root.identity.stx_ino) {
				close(root.fd);
				return old->fd;
			}
		}
		slot = VEC_ADD(&modules->roots);
	}
	if (!slot) {
		close(root.fd);
		return -1;
	}
	*slot = root;
	return root.fd;
}
