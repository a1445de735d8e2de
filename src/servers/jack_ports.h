/* JACK2's connections, read from the server's memory: to ask for them would take a client. */
#ifndef SERVERS_JACK_PORTS_H
#define SERVERS_JACK_PORTS_H

#include "base/table.h"
#include "servers/shared_files.h"

/* A zeroed one knows nothing. */
struct jack_ports {
	int memory_fd;
	uint64_t start, end; /* of the segment */

	/* The layout depends on the build, and is worked out when it is first needed. */
	bool was_measured;
	uint64_t states[2], state_size, row_size, ports, port_size;

	struct table clients; /* by name */
	uint64_t read_at;
};

void jack_ports_open(struct jack_ports *ports, int memory_fd, const struct shared_file *segment);
void jack_ports_close(struct jack_ports *ports);

/* True only if the client is known to reach no device and no recorder. */
bool jack_ports_lead_nowhere(struct jack_ports *ports, const char *name, uint64_t now);

#endif
