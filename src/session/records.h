/* Hands each record of the ring to the part that it concerns. */
#ifndef SESSION_RECORDS_H
#define SESSION_RECORDS_H

#include "servers/servers.h"
#include "session/drain.h"
#include "session/event_printer.h"
#include "session/holds.h"
#include "session/unwinder.h"

struct recipients {
	const struct services *services;
	struct follower *follower;
	struct unwinder *unwinder;
	struct drain *drain;
	struct holding *holding;
	struct servers *servers;
	struct event_printer *printer; /* NULL without --events */
};

/* A record_handler. RECIPIENTS is a struct recipients. */
void records_dispatch(void *recipients, const struct record_header *record);

#endif
