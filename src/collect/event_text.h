/* How --events shows a finding. */
#ifndef COLLECT_EVENT_TEXT_H
#define COLLECT_EVENT_TEXT_H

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

/* Printable, on several lines; free it. NULL when out of memory. */
char *event_text(const struct finding_event *event);

#endif
