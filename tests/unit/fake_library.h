/* A copy of the test program stands in for any library: frameworks are known by file name. */
#ifndef FAKE_LIBRARY_H
#define FAKE_LIBRARY_H

#include "own_process.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

/* A function of such a library, or of the application. */
#define FAKE_FUNCTION(name)                                                                        \
	static __attribute__((noinline, used)) int name(void)                                      \
	{                                                                                          \
		static volatile int calls;                                                         \
		return ++calls;                                                                    \
	}

struct fake_library {
	char folder[32], path[96];
	void *code;
	size_t size;
};

/* Maps it in this process, and so in the children that are forked before it is closed. */
static inline void fake_library_open(struct fake_library *library, const char *name)
{
	const struct mapping *own = mapping_of((const void *)mapping_of);
	int from = open("/proc/self/exe", O_RDONLY), to;

	*library = (struct fake_library){ .folder = "/tmp/cbtrace-test.XXXXXX",
					  .size = own->end - own->start };
	assert_non_null(mkdtemp(library->folder));
	snprintf(library->path, sizeof(library->path), "%.31s/%.60s", library->folder, name);
	to = open(library->path, O_RDWR | O_CREAT, 0600);
	while (sendfile(to, from, NULL, 1 << 24) > 0)
		;
	library->code = mmap(NULL, library->size, PROT_READ | PROT_EXEC, MAP_PRIVATE, to,
			     (off_t)own->offset);
	assert_true(library->code != MAP_FAILED);
	close(from);
	close(to);
}

/* Those who were to see it must have opened their process by now. */
static inline void fake_library_close(struct fake_library *library)
{
	munmap(library->code, library->size);
	unlink(library->path);
	rmdir(library->folder);
}

#endif
