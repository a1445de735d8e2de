/* What an LV2 bundle's Turtle files say of its plug-ins. The files are the target's: untrusted. */
#ifndef PLUGINS_BUNDLE_H
#define PLUGINS_BUNDLE_H

#include "base/table.h"
#include "base/vec.h"

/* Its key in the table is its URI. */
struct bundle_entry {
	bool is_plugin;
	char *binary; /* a path */
	char *name;
	bool name_has_language;
	VEC(char *) files; /* those that say more of it */
};

/* Starts zeroed, but for the root. */
struct bundle {
	int root; /* the directory that paths are in; the caller's */
	struct table entries, files_read;
	size_t bytes_read;
};

/* Reads the manifest in the directory of BINARY, an absolute path. False if there is none. */
bool bundle_open(struct bundle *bundle, const char *binary);
void bundle_free(struct bundle *bundle);

/* Takes in TEXT as the file at PATH, as far as it is Turtle. */
void bundle_parse(struct bundle *bundle, const char *path, const char *text, bool is_manifest);

/* Whether the manifest has ENTRY as a plug-in in the file BINARY. */
bool bundle_entry_is_in(const struct bundle_entry *entry, const char *binary);

/* NULL if the manifest does not have URI. */
struct bundle_entry *bundle_find(const struct bundle *bundle, const char *uri);

/* Reads further files as needed. NULL if they give no name. */
const char *bundle_name(struct bundle *bundle, struct bundle_entry *entry);

#endif
