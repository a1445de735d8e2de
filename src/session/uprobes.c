#include "session/uprobes.h"

#include "kernel/control.h"
#include "kernel/sites.h"
#include "process/threads.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

struct probe_link {
	int link;
	bool stale;
	VEC(uint32_t) sites;
};

/* The probes of one target. */
struct attachment {
	VEC(struct probe_link) links;
	uint8_t attached[MAX_SITES / 8];
	bool has_failed, tied_to_main_thread, main_thread_left, admitted_drop;
};

/* The sites that go into one link. */
struct group {
	uint32_t sites[MAX_SITES];
	uint64_t offsets[MAX_SITES], semaphores[MAX_SITES], cookies[MAX_SITES];
	size_t count;
};

static bool is_batched(const struct uprobes *uprobes)
{
	return kernel_options(uprobes->services->kernel)->batched_probes;
}

static struct attachment *attachment_of(const struct uprobes *uprobes, const struct target *target)
{
	return table_find(&uprobes->attachments, &target, sizeof(void *));
}

static void note_change(struct uprobes *uprobes)
{
	EACH_LIVE_TARGET(target, uprobes->targets)
		target->probes_changed = true;
}

static bool is_unasked(const struct services *services, const struct site *site)
{
	/* A gate has asked for all the evidence that there is. */
	if (!options_are_automatic(services->options) || services->flags & CBT_START_STRICT)
		return false;
	if (site->role == ROLE_MARK)
		return !services->options->marks.count;
	return site->role != ROLE_ALLOC && site->role != ROLE_LOCK &&
	       site->role != ROLE_LIBRARY_CALL;
}

int uprobes_add(struct uprobes *uprobes, const struct placed_site *place, const struct site *site,
		struct cbt_error *error)
{
	const struct services *services = uprobes->services;
	const struct probe *probe =
		place->probe < 0 ? NULL : &services->plan->probes.items[place->probe];
	const struct site_facts facts = {
		.name = probe ? probe->name : NULL,
		.forbidden = probe && probe->role == PROBE_FORBIDDEN,
		.may_jump = site->flags & SITE_MAY_JUMP,
	};
	struct placed_site placed = *place;
	struct site described = *site;
	uint32_t index = uprobes->sites.count;

	if (index == MAX_SITES)
		return fail(error, "more than %d places to probe: name fewer functions", MAX_SITES);
	if (!module_file_offset(place->module, place->address, &placed.offset))
		return fail(error, "cannot place a probe in %s: 0x%" PRIx64 " is not in its file",
			    module_name(place->module), place->address);
	described.trap = place->on_return || sites_is_emulated(place->module, place->address)
				 ? TRAP_EMULATED
				 : TRAP_STEPPED;
	if (kernel_set_site(services->kernel, index, &described, placed.offset, error))
		return -1;
	placed.role = site->role;
	placed.wanted = true;
	placed.unasked = is_unasked(services, site);
	if (!VEC_APPEND(&uprobes->sites, &placed, 1) ||
	    !collector_add_site(services->collector, &facts)) {
		uprobes->sites.count = index;
		return fail_memory(error);
	}
	note_change(uprobes);
	return (int)index;
}

void uprobes_want(struct uprobes *uprobes, size_t index, bool wanted)
{
	if (uprobes->sites.items[index].wanted != wanted)
		note_change(uprobes);
	uprobes->sites.items[index].wanted = wanted;
}

static bool is_attached(const struct attachment *attachment, size_t index)
{
	return attachment->attached[index / 8] >> index % 8 & 1;
}

static void set_attached(struct attachment *attachment, size_t index, bool attached)
{
	attachment->attached[index / 8] &= ~(1U << index % 8);
	attachment->attached[index / 8] |= (unsigned)attached << index % 8;
}

bool uprobes_attached(const struct uprobes *uprobes, const struct target *target, size_t index)
{
	const struct attachment *attachment = attachment_of(uprobes, target);

	return attachment && !attachment->has_failed && is_attached(attachment, index);
}

bool uprobes_any_attached(const struct uprobes *uprobes, const struct target *target)
{
	const struct attachment *attachment = attachment_of(uprobes, target);

	return attachment && attachment->links.count;
}

static bool is_exit(const struct placed_site *site)
{
	return site->role == ROLE_RETURN || site->role == ROLE_RETURN_SITE;
}

static bool closes_calls(const struct placed_site *site)
{
	return is_exit(site) || site->role == ROLE_END || site->role == ROLE_SCOPE_END;
}

static bool is_wanted_in(const struct target *target, const struct placed_site *site)
{
	if (site->unasked &&
	    target->withdrawn >= (closes_calls(site) ? WITHDRAWN_ALL : WITHDRAWN_ENTRIES))
		return false;
	return site->wanted &&
	       (!site->is_hook || discovery_wants_probe(target->discovery, site->probe));
}

/*
 * A link goes as a whole. Exits may share one and be attached again, since a second hit finds
 * nothing to close; a hook, which can be removed by itself, has a link of its own.
 */
static bool may_share_link(const struct placed_site *one, const struct placed_site *other)
{
	return one->module == other->module && one->on_return == other->on_return &&
	       is_exit(one) == is_exit(other) && one->unasked == other->unasked &&
	       (!one->unasked || closes_calls(one) == closes_calls(other)) && !one->is_hook &&
	       !other->is_hook;
}

static bool maps(const struct target *target, const struct module *module)
{
	VEC_EACH(mapping, &target->process->mappings)
		if (mapping->module == module && !mapping->gone)
			return true;
	return false;
}

static void gather(const struct uprobes *uprobes, const struct target *target, size_t first,
		   struct group *group)
{
	const struct attachment *attachment = attachment_of(uprobes, target);
	const struct placed_site *sites = uprobes->sites.items;
	size_t end = is_batched(uprobes) ? uprobes->sites.count : first + 1;

	group->count = 0;
	for (size_t i = first; i < end; i++) {
		if (i != first && (!sites[i].wanted || is_attached(attachment, i) ||
				   !may_share_link(&sites[first], &sites[i])))
			continue;
		group->offsets[group->count] = sites[i].offset;
		group->semaphores[group->count] = sites[i].semaphore_offset;
		group->cookies[group->count] = SITE_COOKIE(i, target->generation);
		group->sites[group->count++] = i;
	}
}

static int link_group(struct uprobes *uprobes, const struct target *target,
		      const struct group *group)
{
	const struct placed_site *first = &uprobes->sites.items[group->sites[0]];
	struct uprobe_batch batch = {
		.file = module_fd(first->module),
		.pid = process_live_tid(target->process),
		.on_return = first->on_return,
		.count = group->count,
		.offsets = group->offsets,
		.semaphores = group->semaphores,
		.cookies = group->cookies,
	};
	bool in_main_thread = batch.pid == target->process->pid;

	errno = ESRCH;
	if (batch.pid < 0)
		return -1;
	attachment_of(uprobes, target)->tied_to_main_thread = in_main_thread;
	/* The kernel would accept the link, and then place no probe. */
	errno = EOWNERDEAD;
	if (is_batched(uprobes) && !in_main_thread)
		return -1;
	return kernel_link_uprobes(uprobes->services->kernel, &batch);
}

/* Placing a probe, or removing one, takes its page away for a moment. */
static void excuse_faults(struct uprobes *uprobes, const struct target *target,
			  const uint32_t *sites, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct placed_site *site = &uprobes->sites.items[sites[i]];

		VEC_EACH(mapping, &target->process->mappings)
			if (mapping->module == site->module && !mapping->gone)
				kernel_excuse_fault(uprobes->services->kernel,
						    site->address + mapping->bias);
	}
}

static int attach_group(struct uprobes *uprobes, const struct target *target,
			const struct group *group, struct cbt_error *error)
{
	const struct placed_site *first = &uprobes->sites.items[group->sites[0]];
	struct attachment *attachment = attachment_of(uprobes, target);
	struct probe_link made = { .link = link_group(uprobes, target, group) };
	int cause = errno;

	/* Also after a failure: there is no use in trying again. */
	for (size_t i = 0; i < group->count; i++)
		set_attached(attachment, group->sites[i], true);
	if (made.link < 0 && cause == ESRCH)
		return 0;
	if (made.link < 0) {
		attachment->has_failed = true;
		return fail(error, "cannot place a probe in %s at 0x%" PRIx64 ": %s",
			    module_name(first->module), first->address,
			    cause == EOWNERDEAD ? "its main thread has exited; attach again"
			    : cause == EACCES ? "this kernel wants CAP_SYS_ADMIN for that; use sudo"
					      : strerror(cause));
	}
	if (VEC_APPEND(&made.sites, group->sites, group->count) &&
	    VEC_APPEND(&attachment->links, &made, 1))
		return 0;
	VEC_FREE(&made.sites);
	kernel_close_link(uprobes->services->kernel, made.link);
	return fail_memory(error);
}

static void mark_stale_links(const struct uprobes *uprobes, const struct target *target,
			     struct attachment *attachment)
{
	VEC_EACH(link, &attachment->links) {
		VEC_EACH(index, &link->sites)
			link->stale |= !is_wanted_in(target, &uprobes->sites.items[*index]);
		VEC_EACH(index, &link->sites)
			if (link->stale)
				set_attached(attachment, *index, false);
	}
}

static void close_link(struct uprobes *uprobes, struct probe_link *link)
{
	kernel_close_link(uprobes->services->kernel, link->link);
	VEC_FREE(&link->sites);
}

static void admit_missed_calls(struct uprobes *uprobes, const struct group *group)
{
	for (size_t i = 0; i < group->count; i++) {
		const struct placed_site *site = &uprobes->sites.items[group->sites[i]];

		if (site->role != ROLE_ENTER && site->role != ROLE_BEGIN &&
		    site->role != ROLE_SCOPE_START)
			continue;
		notify(uprobes->services->notices, CBT_NOTICE_WARNING,
		       "%s ran for a moment before its probes were in place, so its first "
		       "calls may be missing; launching it under cbtrace counts them all",
		       module_name(site->module));
		return;
	}
}

static int sync_target(struct uprobes *uprobes, struct target *target, struct cbt_error *error)
{
	struct attachment *attachment =
		table_get(&uprobes->attachments, &target, sizeof(void *), sizeof(*attachment));
	struct group *group = attachment ? malloc(sizeof(*group)) : NULL;
	int result = 0;

	if (!group)
		return fail_memory(error);
	mark_stale_links(uprobes, target, attachment);
	/* Exits first, so that no call opens that could not be closed. */
	for (int exits = 1; exits >= 0; exits--) {
		for (size_t i = 0; i < uprobes->sites.count; i++) {
			const struct placed_site *site = &uprobes->sites.items[i];

			if (closes_calls(site) != exits || is_attached(attachment, i) ||
			    !is_wanted_in(target, site) || !maps(target, site->module))
				continue;
			if (!meter_step(uprobes->services->plan->meter, "placing probes in",
					module_name(site->module), i, uprobes->sites.count))
				break;
			gather(uprobes, target, i, group);
			if (kernel_is_measuring(uprobes->services->kernel))
				excuse_faults(uprobes, target, group->sites, group->count);
			result |= attach_group(uprobes, target, group, error);
			if (target->ran_unprobed)
				admit_missed_calls(uprobes, group);
		}
	}
	free(group);
	target->ran_unprobed &= target->code_changed;
	VEC_EACH(link, &attachment->links) {
		if (link->stale) {
			excuse_faults(uprobes, target, link->sites.items, link->sites.count);
			close_link(uprobes, link);
		}
	}
	VEC_KEEP(link, &attachment->links, !link->stale);
	return result;
}

int uprobes_sync(struct uprobes *uprobes, struct cbt_error *error)
{
	int result = 0;

	EACH_LIVE_TARGET(target, uprobes->targets) {
		if (target->probes_changed && uprobes->sites.count)
			result |= sync_target(uprobes, target, error);
		target->probes_changed = false;
	}
	return result;
}

static void detach(struct uprobes *uprobes, struct attachment *attachment)
{
	VEC_EACH(link, &attachment->links)
		close_link(uprobes, link);
	VEC_FREE(&attachment->links);
	memset(attachment->attached, 0, sizeof(attachment->attached));
}

void uprobes_forget(struct uprobes *uprobes, const struct target *target)
{
	struct attachment *attachment = attachment_of(uprobes, target);

	if (!attachment)
		return;
	detach(uprobes, attachment);
	table_remove(&uprobes->attachments, attachment);
}

size_t uprobes_free(struct uprobes *uprobes)
{
	size_t links = 0;

	TABLE_EACH(struct attachment, attachment, &uprobes->attachments) {
		links += attachment->links.count;
		detach(uprobes, attachment);
	}
	table_free(&uprobes->attachments);
	VEC_FREE(&uprobes->sites);
	return links;
}

void uprobes_check_main_thread(struct uprobes *uprobes, struct target *target, bool it_has_exited)
{
	const struct services *services = uprobes->services;
	struct attachment *attachment = attachment_of(uprobes, target);
	struct cbt_error error;
	bool drops_probes;
	pid_t live;

	if (!attachment || attachment->main_thread_left || !attachment->links.count)
		return;
	live = process_live_tid(target->process);
	attachment->main_thread_left = live > 0 && live != target->process->pid;
	drops_probes = !is_batched(uprobes) && attachment->tied_to_main_thread;
	if (drops_probes && (it_has_exited || attachment->main_thread_left) &&
	    !attachment->admitted_drop) {
		attachment->admitted_drop = true;
		fail(&error,
		     "the main thread of %s exited, and this kernel dropped the probes with it: "
		     "calls were missed until they were back",
		     target->process->comm);
		admit_failed_probe(services, &error);
	}
	if (!drops_probes || !attachment->main_thread_left)
		return;
	VEC_EACH(link, &attachment->links)
		excuse_faults(uprobes, target, link->sites.items, link->sites.count);
	detach(uprobes, attachment);
	if (sync_target(uprobes, target, &error))
		admit_failed_probe(services, &error);
	else
		notify(services->notices, CBT_NOTICE_INFO, "the probes in %s are back",
		       target->process->comm);
}

bool uprobes_can_be_added(const struct uprobes *uprobes)
{
	TABLE_EACH(const struct attachment, attachment, &uprobes->attachments)
		if (attachment->main_thread_left && is_batched(uprobes))
			return false;
	return true;
}
