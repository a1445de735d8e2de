/* How --events shows a finding or a glitch. */
#ifndef COLLECT_EVENT_TEXT_H
#define COLLECT_EVENT_TEXT_H

#include "collect/graphs/tally.h"
#include "collect/recording.h"

/* The pointers are to what never changes, so the text can be made on any thread. */
struct finding_event {
	struct finding_record record;
	uint64_t run_began_at;
	const char *node_name;
	struct site_facts site;
	const struct known_stack *stack;
	char instance[64];
};

struct live_event {
	bool is_glitch;
	union {
		struct finding_event finding;
		struct glitch_event glitch;
	};
};

/* Printable, perhaps on several lines; free it. NULL when out of memory. NOW dates a glitch. */
char *event_text(const struct live_event *event, struct moment now);

#endif
