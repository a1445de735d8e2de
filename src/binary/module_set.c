#include "binary/module_set.h"

#include "binary/debug_file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct module_set *module_set_new(const char *const *debug_dirs, size_t count, bool debuginfod)
{
	struct module_set *modules = calloc(1, sizeof(*modules));

	if (!modules)
		return NULL;
	elf_version(EV_CURRENT);
	pthread_mutex_init(&modules->symbolising_lock, NULL);
	modules->finder = debug_finder_new(debug_dirs, count, debuginfod);
	modules->symbolising_finder = debug_finder_new(debug_dirs, count, debuginfod);
	if (modules->finder && modules->symbolising_finder)
		return modules;
	module_set_free(modules);
	return NULL;
}

void module_set_free(struct module_set *modules)
{
	if (!modules)
		return;
	VEC_EACH(module, &modules->modules)
		module_free(*module);
	VEC_EACH(root, &modules->roots)
		close(root->fd);
	VEC_FREE(&modules->modules);
	VEC_FREE(&modules->roots);
	debug_finder_free(modules->finder);
	debug_finder_free(modules->symbolising_finder);
	pthread_mutex_destroy(&modules->symbolising_lock);
	free(modules);
}

void module_set_use_meter(struct module_set *modules, struct meter *meter)
{
	debug_finder_set_meter(modules->finder, meter);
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

/* Only a root that brings a new module is kept: each sandboxed process has one of its own. */
static int keep_root(struct module_set *modules, int fd)
{
	struct root_directory *root;
	struct statx identity;

	if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &identity))
		return -1;
	VEC_EACH(old, &modules->roots)
		if (old->identity.stx_mnt_id == identity.stx_mnt_id &&
		    old->identity.stx_ino == identity.stx_ino)
			return old->fd;
	root = VEC_ADD(&modules->roots);
	if (!root)
		return -1;
	*root = (struct root_directory){ fcntl(fd, F_DUPFD_CLOEXEC, 0), identity };
	modules->roots.count -= root->fd < 0;
	return root->fd;
}

static struct module *add(struct module_set *modules, struct module *module, int root_fd)
{
	struct module **slot;

	if (!module)
		return NULL;
	VEC_EACH(old, &modules->modules) {
		if (same_module(*old, module)) {
			(*old)->modified = module->identity.st_mtim;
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
	module->finder = modules->finder;
	module->modified = module->identity.st_mtim;
	module->root_fd = keep_root(modules, root_fd);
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
	return module_set_add_file(modules, find_debug_file(modules->finder, -1, name, build_id),
				   name, -1);
}
