/* Keeps each target's uprobes equal to the wanted sites. */
#include "trace/trace.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* The sites that go into one link. */
struct group {
	uint32_t sites[MAX_SITES];
	uint64_t offsets[MAX_SITES], semaphores[MAX_SITES], cookies[MAX_SITES];
	size_t count;
};

int uprobes_add(struct cbt_trace *trace, const struct placed_site *place, const struct site *site,
		struct cbt_error *error)
{
	uint32_t index = trace->sites.count;
	struct placed_site *slot;
	uint64_t offset;

	if (index == MAX_SITES - OWN_SITES)
		return fail(error, "more than %d places to probe: name fewer functions",
			    MAX_SITES - OWN_SITES);
	if (!module_file_offset(place->module, place->address, &offset))
		return fail(error, "cannot place a probe in %s: 0x%" PRIx64 " is not in its file",
			    module_name(place->module), place->address);
	if (bpf_map_update_elem(trace->kernel->maps.sites, &index, site, BPF_ANY))
		return fail(error, "cannot describe a probe to the kernel: %m");
	slot = VEC_ADD(&trace->sites);
	if (!slot)
		return fail_memory(error);
	*slot = *place;
	slot->role = site->role;
	slot->offset = offset;
	slot->wanted = true;
	slot->stepped = !sites_is_emulated(place->module, place->address);
	trace->sites_changed = true;
	return (int)index;
}

void uprobes_want(struct cbt_trace *trace, size_t index, bool wanted)
{
	trace->sites_changed |= trace->sites.items[index].wanted != wanted;
	trace->sites.items[index].wanted = wanted;
}

uint64_t uprobes_idle_hits(const struct cbt_trace *trace, uint32_t index)
{
	struct site site;

	return bpf_map_lookup_elem(trace->kernel->maps.sites, &index, &site) ? 0 : site.idle_hits;
}

bool uprobes_attached(const struct target *target, size_t index)
{
	return target->attached[index / 8] >> index % 8 & 1;
}

static void set_attached(struct target *target, size_t index, bool attached)
{
	target->attached[index / 8] &= ~(1U << index % 8);
	target->attached[index / 8] |= (unsigned)attached << index % 8;
}

static bool is_exit(const struct placed_site *site)
{
	return site->role == ROLE_RETURN || site->role == ROLE_LANDING;
}

static bool may_leave_alone(const struct cbt_trace *trace, const struct placed_site *site)
{
	if (site->role == ROLE_ALLOC || site->role == ROLE_LOCK)
		return handover_allowed(trace);
	return site->role == ROLE_WATCH_STACK || site->role == ROLE_WATCH_ARGS;
}

/*
 * A link goes as a whole. Exits may share one and be attached again, since a second hit finds
 * nothing to close; anything else that can be removed by itself has a link of its own.
 */
static bool may_share_link(const struct cbt_trace *trace, const struct placed_site *one,
			   const struct placed_site *other)
{
	return trace->kernel->wishes.batched_probes && one->module == other->module &&
	       one->on_return == other->on_return && is_exit(one) == is_exit(other) &&
	       !may_leave_alone(trace, one) && !may_leave_alone(trace, other);
}

static bool maps(const struct target *target, const struct module *module)
{
	VEC_EACH(mapping, &target->process->mappings)
		if (mapping->module == module && !mapping->gone)
			return true;
	return false;
}

static bool is_missing(const struct cbt_trace *trace, const struct target *target, size_t index)
{
	return trace->sites.items[index].wanted && !uprobes_attached(target, index);
}

static void gather(const struct cbt_trace *trace, const struct target *target, size_t first,
		   struct group *group)
{
	const struct placed_site *sites = trace->sites.items;

	group->count = 0;
	for (size_t i = first; i < trace->sites.count; i++) {
		if (i != first && (!is_missing(trace, target, i) ||
				   !may_share_link(trace, &sites[first], &sites[i])))
			continue;
		group->offsets[group->count] = sites[i].offset;
		group->semaphores[group->count] = sites[i].semaphore_offset;
		group->cookies[group->count] = (uint64_t)target->generation << 32 | i;
		group->sites[group->count++] = i;
	}
}

static int link_group(struct cbt_trace *trace, struct target *target, const struct group *group)
{
	const struct placed_site *first = &trace->sites.items[group->sites[0]];
	int program = kernel_program(trace->kernel, "on_probe");
	struct uprobe_batch batch = {
		.file = module_fd(first->module),
		.pid = process_live_tid(target->process),
		.on_return = first->on_return,
		.count = group->count,
		.offsets = group->offsets,
		.semaphores = group->semaphores,
		.cookies = group->cookies,
	};

	errno = ESRCH;
	if (batch.pid < 0)
		return -1;
	target->tied_to_main_thread = batch.pid == target->process->pid;
	if (!trace->kernel->wishes.batched_probes)
		return link_uprobe(program, &batch, 0);
	/* The kernel would accept the link, and then place no probe. */
	errno = EOWNERDEAD;
	return target->tied_to_main_thread ? link_uprobe_batch(program, &batch) : -1;
}

static int attach_group(struct cbt_trace *trace, struct target *target, const struct group *group,
			struct cbt_error *error)
{
	const struct placed_site *first = &trace->sites.items[group->sites[0]];
	int link = host_check_uprobes(NULL) ? -1 : link_group(trace, target, group), cause = errno;
	struct probe_link *kept;

	/* Also after a failure: there is no use in trying again. */
	for (size_t i = 0; i < group->count; i++)
		set_attached(target, group->sites[i], true);
	if (link < 0 && cause == ESRCH)
		return 0;
	if (link < 0) {
		target->has_failed_probes = true;
		if (host_check_uprobes(error))
			return -1;
		return fail(error, "cannot place a probe in %s at 0x%" PRIx64 ": %s",
			    module_name(first->module), first->address,
			    cause == EOWNERDEAD ? "its main thread has exited; attach again"
			    : cause == EACCES ? "this kernel wants CAP_SYS_ADMIN for that; use sudo"
					      : strerror(cause));
	}
	kept = VEC_ADD(&target->links);
	if (kept && group->count)
		kept->sites = calloc(group->count, sizeof(uint32_t));
	if (!kept || !kept->sites) {
		target->links.count -= kept != NULL;
		close(link);
		return fail_memory(error);
	}
	kept->link = link;
	kept->count = group->count;
	memcpy(kept->sites, group->sites, group->count * sizeof(uint32_t));
	return 0;
}

static void mark_stale_links(const struct cbt_trace *trace, struct target *target)
{
	VEC_EACH(link, &target->links) {
		for (size_t i = 0; i < link->count; i++)
			link->stale |= !trace->sites.items[link->sites[i]].wanted;
		for (size_t i = 0; link->stale && i < link->count; i++)
			set_attached(target, link->sites[i], false);
	}
}

/* Tells BPF which page fault removing the probe at SITE may cause. */
static void excuse_page(struct cbt_trace *trace, const struct target *target,
			const struct placed_site *site)
{
	struct state *state = trace->kernel->state;

	state->page_mask = -(uint64_t)getpagesize();
	VEC_EACH(mapping, &target->process->mappings) {
		uint64_t page = (site->address + mapping->bias) & state->page_mask;
		bool wanted = mapping->module == site->module && !mapping->gone;

		for (size_t i = 0; i < UNPROBED_PAGES; i++)
			wanted &= state->unprobed_pages[i] != page;
		if (wanted)
			STORE(state->unprobed_pages[state->next_unprobed++ % UNPROBED_PAGES], page);
	}
}

static void close_stale_links(struct cbt_trace *trace, struct target *target)
{
	VEC_EACH(link, &target->links) {
		if (link->stale) {
			for (size_t i = 0; !trace->stopped && i < link->count; i++)
				excuse_page(trace, target, &trace->sites.items[link->sites[i]]);
			closer_add(&trace->closer, link->link);
			free(link->sites);
		}
	}
	VEC_KEEP(link, &target->links, !link->stale);
}

static void admit_missed_calls(struct cbt_trace *trace, const struct target *target,
			       const struct group *group)
{
	for (size_t i = 0; target->ran_unprobed && i < group->count; i++) {
		const struct placed_site *site = &trace->sites.items[group->sites[i]];

		if (site->role != ROLE_ENTER && site->role != ROLE_BEGIN &&
		    site->role != ROLE_SCOPE_START)
			continue;
		trace_notice(trace, CBT_NOTICE_WARNING,
			     "%s ran for a moment before its probes were in place, so its first "
			     "calls may be missing; launching it under cbtrace counts them all",
			     module_name(site->module));
		return;
	}
}

static int sync_target(struct cbt_trace *trace, struct target *target, struct group *group,
		       struct cbt_error *error)
{
	int result = 0;

	mark_stale_links(trace, target);
	/* Exits first, so that no call opens that could not be closed. */
	for (int exits = 1; exits >= 0; exits--) {
		for (size_t i = 0; i < trace->sites.count; i++) {
			const struct placed_site *site = &trace->sites.items[i];

			if (is_exit(site) != exits || !is_missing(trace, target, i) ||
			    !maps(target, site->module))
				continue;
			gather(trace, target, i, group);
			result |= attach_group(trace, target, group, error);
			admit_missed_calls(trace, target, group);
		}
	}
	target->ran_unprobed &= target->code_changed;
	close_stale_links(trace, target);
	return result;
}

int uprobes_sync(struct cbt_trace *trace, struct cbt_error *error)
{
	struct group *group;
	int result = 0;

	if (!trace->sites_changed || !trace->sites.count || trace->stopped)
		return 0;
	trace->sites_changed = false;
	group = malloc(sizeof(*group));
	if (!group)
		return fail_memory(error);
	VEC_EACH(target, &trace->targets)
		if (!(*target)->exited)
			result |= sync_target(trace, *target, group, error);
	free(group);
	return result;
}

void uprobes_detach(struct cbt_trace *trace, struct target *target)
{
	VEC_EACH(link, &target->links)
		link->stale = true;
	close_stale_links(trace, target);
	VEC_FREE(&target->links);
	memset(target->attached, 0, sizeof(target->attached));
}
