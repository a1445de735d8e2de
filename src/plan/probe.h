/* A place in a module where the kernel is to stop, and what for. */
#ifndef PLAN_PROBE_H
#define PLAN_PROBE_H

#include "binary/sites.h"
#include "plan/callback.h"

enum probe_role {
	PROBE_ENTER,	    /* of callback; args go by enum probe_arg */
	PROBE_RETURN,	    /* one of callback's exit sites */
	PROBE_BEGIN,	    /* of a span; args as for PROBE_ENTER */
	PROBE_END,	    /* of a span */
	PROBE_SCOPE_START,  /* of a CALLBACK_SCOPE; args[0] and the instance are both the name */
	PROBE_SCOPE_END,    /* likewise */
	PROBE_SCOPE_PERIOD, /* likewise, and args[1] is that scope's period in nanoseconds */
	PROBE_MARK,	    /* name goes on the timeline */
	PROBE_ALLOC,	    /* name is the finding's */
	PROBE_LOCK,	    /* likewise */
	PROBE_LIBRARY,	    /* likewise */
	PROBE_FORBIDDEN,    /* likewise */
	PROBE_WATCH_ARGS,   /* a hook: every hit is reported, and a launched process waits for us */
	PROBE_WATCH_STACK,  /* a hook: hits are reported with their stacks, at a limited rate */
	PROBE_LINK_PADS,    /* what is known of GStreamer's pads no longer holds */
	PROBE_CHANGE_STATE, /* a GStreamer element begins or ceases to play */
};

enum probe_arg {
	PROBE_ARG_KEY,
	PROBE_ARG_CLIENT,
	PROBE_ARG_BYTES,
	PROBE_ARG_INSTANCE,
	PROBE_ARGS
};

/* It applies to every traced process that maps the module; a hook only to those that want it. */
struct probe {
	enum probe_role role;
	struct module *module;
	struct entry_site site; /* for USDT probes and a ret, only the address */
	uint64_t semaphore_offset;
	int callback; /* or NO_CALLBACK */
	const char *name;
	struct arg_location args[PROBE_ARGS];
	bool lasts;	       /* a hook that every process wants, and none gives up */
	bool creates_instance; /* a hook whose first argument is the handle of a new plug-in */
	bool only_tells; /* a hook that leads to no probe, so that nobody waits for us there */
};

/* One that each process asks for by itself. */
static inline bool probe_is_hook(const struct probe *probe)
{
	return !probe->lasts &&
	       (probe->role == PROBE_WATCH_ARGS || probe->role == PROBE_WATCH_STACK);
}

static inline bool probe_is_audit(const struct probe *probe)
{
	return probe->role == PROBE_ALLOC || probe->role == PROBE_LOCK ||
	       probe->role == PROBE_LIBRARY || probe->role == PROBE_FORBIDDEN;
}

/* Fills in PROBE for the entry of a function, with no callback, name or arguments. */
int probe_at_entry(struct probe *probe, enum probe_role role, struct module *module,
		   uint64_t function, struct cbt_error *error);

/* Points an entry probe's arguments at CALLBACK's key, client, bytes and instance. */
int probe_take_arguments(struct probe *probe, const struct callback *callback,
			 struct cbt_error *error);

#endif
