#include "session/return_sites.h"

#include "binary/callers.h"
#include "kernel/sites.h"

#define MOST_RETURN_SITES 2048

static const struct callback *callback_at(const struct return_sites *sites, int index)
{
	return &sites->uprobes->services->plan->callbacks.items[index];
}

static int site_of(const struct return_sites *sites, const struct module *module, uint64_t address)
{
	VEC_EACH(known, &sites->list)
		if (known->module == module && known->return_address == address)
			return known->site;
	return -1;
}

static bool is_known(struct return_sites *sites, int index, const struct module *module,
		     uint64_t address)
{
	VEC_EACH(known, &sites->list) {
		if (known->callback == index && known->module == module &&
		    known->return_address == address) {
			known->published = false;
			return true;
		}
	}
	return false;
}

static bool add(struct return_sites *sites, int index, struct module *module, uint64_t address,
		const struct return_place *returned)
{
	const struct callback *callback = callback_at(sites, index);
	struct return_site added = { module, address, index,
				     .site = site_of(sites, module, address) };
	struct placed_site place = { .module = module, .callback = -1, .probe = -1 };
	struct site site = { .role = ROLE_RETURN_SITE };

	if (sites->list.count == MOST_RETURN_SITES || !returned->address ||
	    (callback->bytes.is_result && !returned->result_intact) ||
	    (!callback->leaves_unseen &&
	     (!returned->emulated || (returned->joined && !callback->stage.call))))
		return false;
	place.address = returned->address;
	site.sp_delta = returned->sp_delta;
	site.distance = returned->address - address;
	site.flags = module_is_go(module) ? SITE_GO : 0;
	if (added.site < 0)
		added.site = uprobes_add(sites->uprobes, &place, &site, NULL);
	if (added.site < 0 || !VEC_APPEND(&sites->list, &added, 1))
		return false;
	uprobes_want(sites->uprobes, added.site, true);
	return true;
}

struct sought {
	struct module *module;
	uint64_t address;
	int callback;
};

static int by_place(const void *left, const void *right)
{
	const struct sought *a = left, *b = right;

	return a->module != b->module ? COMPARE((uintptr_t)a->module, (uintptr_t)b->module)
				      : COMPARE(a->address, b->address);
}

/* They are all in one module. */
static void add_callers(struct return_sites *sites, const struct sought *sought, size_t count)
{
	uint64_t functions[PLAN_MAX_CALLBACKS];
	struct direct_calls calls;

	for (size_t i = 0; i < count; i++)
		functions[i] = sought[i].address;
	sites_find_callers(sought->module, functions, count, sites->uprobes->services->plan->meter,
			   &calls);
	VEC_EACH(call, &calls.list)
		add(sites, sought[call->function].callback, sought->module, call->return_address,
		    &call->place);
	VEC_FREE(&calls.list);
}

void return_sites_add_known(struct return_sites *sites)
{
	struct sought sought[PLAN_MAX_CALLBACKS];
	size_t count = 0;

	while (sites->searched < sites->uprobes->services->plan->callbacks.count) {
		int index = (int)sites->searched++;
		const struct callback *callback = callback_at(sites, index);

		if (callback->leaves_unseen)
			sought[count++] =
				(struct sought){ callback->module, callback->address, index };
	}
	qsort(sought, count, sizeof(*sought), by_place);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && sought[end].module == sought[first].module)
			end++;
		add_callers(sites, sought + first, end - first);
	}
}

bool return_sites_add(struct return_sites *sites, int callback, const struct target *target,
		      uint64_t return_address)
{
	const struct mapping *mapping = mapping_at(&target->process->mappings, return_address);
	uint64_t address = mapping ? return_address - mapping->bias : 0;
	/* A pipeline's libraries neither throw nor longjmp. */
	unsigned rules = (process_has_shadow_stack(target->process) ? SLIDE_SHADOW_STACK : 0) |
			 (callback_at(sites, callback)->stage.call ? SLIDE_PAST_JOINS : 0);
	struct return_place place;

	return mapping && (is_known(sites, callback, mapping->module, address) ||
			   (sites_find_return_place(mapping->module, address, rules, &place) &&
			    add(sites, callback, mapping->module, address, &place)));
}

static void publish(struct return_sites *sites, const struct return_site *site, bool probed)
{
	EACH_LIVE_TARGET(target, sites->uprobes->targets) {
		if (!uprobes_attached(sites->uprobes, target, site->site))
			continue;
		VEC_EACH(mapping, &target->process->mappings) {
			struct caller_key key = { site->return_address + mapping->bias,
						  target->tgid, target->generation,
						  site->callback };

			if (mapping->module == site->module && !mapping->gone)
				kernel_set_caller(sites->uprobes->services->kernel, &key, probed);
		}
	}
}

void return_sites_publish(struct return_sites *sites)
{
	VEC_EACH(site, &sites->list) {
		if (!site->published)
			publish(sites, site, true);
		site->published = true;
	}
}

void return_sites_remove(struct return_sites *sites, int callback)
{
	VEC_EACH(site, &sites->list) {
		if (site->callback == callback) {
			publish(sites, site, false);
			uprobes_want(sites->uprobes, site->site, false);
		}
	}
	VEC_KEEP(site, &sites->list, site->callback != callback);
	VEC_EACH(site, &sites->list)
		uprobes_want(sites->uprobes, site->site, true);
}

struct review {
	const struct return_sites *sites;
	const struct target *target;
};

static bool still_holds(void *context, const struct caller_key *key)
{
	const struct review *review = context;
	const struct target *target = review->target;
	const struct mapping *mapping = mapping_at(&target->process->mappings, key->return_address);

	return !target->exited && key->generation == (uint16_t)target->generation && mapping &&
	       !mapping->gone &&
	       site_of(review->sites, mapping->module, key->return_address - mapping->bias) >= 0;
}

void return_sites_forget(struct return_sites *sites, const struct target *target)
{
	kernel_forget_callers(sites->uprobes->services->kernel, target->tgid, still_holds,
			      &(struct review){ sites, target });
	VEC_EACH(site, &sites->list)
		site->published = false;
}

uint64_t return_sites_idle_hits(const struct return_sites *sites, int callback)
{
	uint64_t hits = 0;

	VEC_EACH(site, &sites->list)
		if (site->callback == callback)
			hits += kernel_idle_hits(sites->uprobes->services->kernel, site->site);
	return hits;
}
