/*
 * The segment holds two copies of the connections, a word that says which is in use, and the ports.
 * A copy begins with a row of peers for each port, and ends with a table of 32-bit numbers.
 */
#include "servers/jack_ports.h"

#include "base/clock.h"

#include <string.h>
#include <unistd.h>

#define EMPTY "\xfd\xff"
#define ROWS 4096
#define LONGEST_HEADER 64
#define LONGEST_ROW 16384
#define LONGEST_REST (8 << 20) /* of a copy, after its rows */
#define CHUNK 65536UL
#define MOST_PEERS 64

#define NAME_OFFSET 8
#define NAME_SIZE 321
#define SMALLEST_PORT 32768 /* its buffer alone */
#define PORT_IS_OUTPUT 2
#define PORT_IS_PHYSICAL 4

#define FRESH_NS (SECOND / 2)

struct client {
	bool has_outputs, is_fed, is_heard;
};

struct port {
	struct client *client; /* NULL if it is not in use */
	bool is_output;
	uint16_t peers[MOST_PEERS], peer_count;
};

void jack_ports_open(struct jack_ports *ports, int memory_fd, const struct shared_file *segment)
{
	jack_ports_close(ports);
	*ports = (struct jack_ports){ memory_fd, segment->start,
				      .end = segment->start + segment->size };
}

void jack_ports_close(struct jack_ports *ports)
{
	table_free(&ports->clients);
}

static bool read_at(const struct jack_ports *ports, uint64_t address, void *buffer, size_t size)
{
	return address >= ports->start && address + size <= ports->end &&
	       pread(ports->memory_fd, buffer, size, (off_t)address) == (ssize_t)size;
}

/* The address of the first TEXT within LIMIT bytes of FROM, or 0. */
static uint64_t search(const struct jack_ports *ports, uint64_t from, uint64_t limit,
		       const char *text, size_t length)
{
	char *chunk = malloc(CHUNK), *found = NULL;
	uint64_t at = from;

	for (; chunk && at < from + limit && read_at(ports, at, chunk, CHUNK);
	     at += CHUNK - length) {
		found = memmem(chunk, CHUNK, text, length);
		if (found)
			break;
	}
	at = found ? at + (found - chunk) : 0;
	free(chunk);
	return at <= from + limit ? at : 0;
}

/* Port 0 is never used, so its row is empty but for a count of zero at its end. */
static bool measure_copies(struct jack_ports *ports)
{
	uint64_t first = search(ports, ports->start, LONGEST_HEADER, EMPTY EMPTY, 4);
	uint64_t count = first ? search(ports, first, LONGEST_ROW, "\0\0\0\0", 4) : 0, tail;

	if (!count)
		return false;
	ports->row_size = count + sizeof(uint32_t) - first;
	tail = search(ports, first + ROWS * ports->row_size, LONGEST_REST,
		      EMPTY "\0\0" EMPTY "\0\0", 8);
	ports->states[0] = first;
	ports->states[1] = tail ? search(ports, tail, LONGEST_REST, EMPTY EMPTY, 4) : 0;
	ports->state_size = ports->states[1] - first;
	return ports->states[1];
}

/* The first ports are the driver's, which is called "system" whatever its kind. */
static bool measure_ports(struct jack_ports *ports)
{
	static const char name[] = "system:";
	uint64_t first =
		search(ports, ports->states[1] + ports->state_size, 2 * CHUNK, name, strlen(name));
	uint64_t second =
		first ? search(ports, first + SMALLEST_PORT, CHUNK, name, strlen(name)) : 0;

	if (!second)
		return false;
	ports->port_size = second - first;
	ports->ports = first - NAME_OFFSET - ports->port_size;
	return true;
}

static bool read_port(struct jack_ports *ports, uint64_t state, uint32_t index, struct port *port)
{
	uint64_t row = state + index * ports->row_size;
	char head[NAME_OFFSET + NAME_SIZE], *name = head + NAME_OFFSET;
	uint32_t flags, count;

	if (!read_at(ports, ports->ports + index * ports->port_size, head, sizeof(head)))
		return false;
	name[NAME_SIZE - 1] = '\0';
	memcpy(&flags, head + sizeof(uint32_t), sizeof(flags));
	if (!strchr(name, ':'))
		return true;
	port->client = table_get(&ports->clients, name, strcspn(name, ":"), sizeof(*port->client));
	if (!port->client ||
	    !read_at(ports, row + ports->row_size - sizeof(count), &count, sizeof(count)))
		return false;
	port->is_output = flags & PORT_IS_OUTPUT;
	port->client->has_outputs |= port->is_output;
	port->client->is_fed |= !port->is_output && count;
	port->client->is_heard |= flags & PORT_IS_PHYSICAL || count > MOST_PEERS;
	port->peer_count = count > MOST_PEERS ? 0 : count;
	return !port->peer_count ||
	       read_at(ports, row, port->peers, port->peer_count * sizeof(*port->peers));
}

static void spread_upstream(struct port *list, uint32_t count)
{
	for (bool changed = true; changed;) {
		changed = false;
		for (struct port *port = list + count; port-- > list;) {
			for (size_t i = 0; port->is_output && i < port->peer_count; i++) {
				const struct client *peer =
					port->peers[i] < count ? list[port->peers[i]].client : NULL;

				if (port->client->is_heard || (peer && !peer->is_heard))
					continue;
				port->client->is_heard = changed = true;
			}
		}
	}
}

static bool read_connections(struct jack_ports *ports)
{
	uint64_t count = (ports->end - ports->ports) / ports->port_size;
	struct port *list = count <= ROWS ? calloc(count + 1, sizeof(*list)) : NULL;
	uint64_t counter = (ports->states[1] + ports->state_size + 3) / 4 * 4;
	uint16_t current;
	bool ok = list && read_at(ports, counter, &current, sizeof(current));

	for (uint32_t i = 1; ok && i < count; i++)
		ok = read_port(ports, ports->states[current % 2], i, &list[i]);
	/* What only takes sound in records it, or sends it elsewhere. */
	TABLE_EACH(struct client, client, &ports->clients)
		client->is_heard |= client->is_fed && !client->has_outputs;
	if (ok)
		spread_upstream(list, count);
	free(list);
	return ok && table_find(&ports->clients, "system", strlen("system"));
}

bool jack_ports_lead_nowhere(struct jack_ports *ports, const char *name, uint64_t now)
{
	const struct client *client;

	if (!ports->was_measured && ports->start &&
	    !(measure_copies(ports) && measure_ports(ports)))
		ports->port_size = 0;
	ports->was_measured = true;
	if (ports->port_size && now > ports->read_at + FRESH_NS) {
		table_free(&ports->clients);
		ports->read_at = now;
		if (!read_connections(ports))
			table_free(&ports->clients);
	}
	/* One that is not found may have left since, or have another spelling in its ports. */
	client = table_find(&ports->clients, name, strlen(name));
	return client && !client->is_heard;
}
