/* The notes that <sys/sdt.h> leaves in .note.stapsdt. */
#ifndef BINARY_USDT_H
#define BINARY_USDT_H

#include "binary/module.h"

#define USDT_MAX_ARGS 12

struct usdt_probe {
	const char *provider, *name;
	uint64_t address;
	uint64_t semaphore_offset; /* in the file; 0 for none */
	struct arg_location args[USDT_MAX_ARGS];
};

const struct usdt_probe *module_usdt_probes(struct module *module, size_t *count);

#endif
