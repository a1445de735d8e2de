/* The places to probe, and each target's uprobes on them. */
#ifndef SESSION_UPROBES_H
#define SESSION_UPROBES_H

#include "session/services.h"
#include "session/targets.h"

/* A place to probe, in every target that maps the module. Its index is that in BPF's sites. */
struct placed_site {
	struct module *module;
	uint64_t address, offset, semaphore_offset;
	enum role role;
	int callback, probe; /* in the plan, or -1 */
	bool wanted, on_return;
	bool is_hook; /* each process asks for it by itself */
	bool unasked; /* we chose it, and may withdraw it */
};

/* Starts zeroed, but for the first two. */
struct uprobes {
	const struct services *services;
	struct targets *targets;

	VEC(struct placed_site) sites;
	struct table attachments; /* by target */
};

/* Removes all probes. Returns how many links that took. */
size_t uprobes_free(struct uprobes *uprobes);

/* Returns the index, or -1. */
int uprobes_add(struct uprobes *uprobes, const struct placed_site *place, const struct site *site,
		struct cbt_error *error);
void uprobes_want(struct uprobes *uprobes, size_t index, bool wanted);

/* Attaches the wanted sites, and only then removes the others. */
int uprobes_sync(struct uprobes *uprobes, struct cbt_error *error);

/* The target has left, or runs another program. */
void uprobes_forget(struct uprobes *uprobes, const struct target *target);

/* False also if any probe has failed in that target. */
bool uprobes_attached(const struct uprobes *uprobes, const struct target *target, size_t index);
bool uprobes_any_attached(const struct uprobes *uprobes, const struct target *target);

/* The kernel ties a process's probes to its main thread. Call this when that may have exited. */
void uprobes_check_main_thread(struct uprobes *uprobes, struct target *target, bool it_has_exited);

/* False once the kernel would place no new probe in one of the targets. */
bool uprobes_can_be_added(const struct uprobes *uprobes);

#endif
