/* The names that --preset takes. The command line may include this, to list them in its help. */
#ifndef FRAMEWORKS_PRESETS_H
#define FRAMEWORKS_PRESETS_H

struct preset_list {
	char text[256];
};

/* In the table's order, with SEPARATOR between them, but LAST_SEPARATOR before the last. */
struct preset_list presets_join(const char *separator, const char *last_separator);

#endif
