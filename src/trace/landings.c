/* Probes at callers' return sites: for a function that can leave unseen, and for the fast exit. */
#include "trace/trace.h"

#include <bpf/bpf.h>

#define MOST_COVERS 2048
#define MOST_KNOWN_CALLERS 32

static int site_of(const struct cbt_trace *trace, const struct module *module, uint64_t address)
{
	VEC_EACH(cover, &trace->covers)
		if (cover->module == module && cover->return_address == address)
			return cover->site;
	return -1;
}

static bool cover_caller(struct cbt_trace *trace, int index, struct module *module,
			 uint64_t address, bool shadow_stack)
{
	const struct callback *callback = &trace->plan->callbacks.items[index];
	struct placed_site place = { .module = module, .callback = -1, .probe = -1 };
	struct site site = { .role = ROLE_LANDING };
	struct landing_site landing;
	struct cover *cover;
	int site_index;

	VEC_EACH(known, &trace->covers) {
		if (known->callback == index && known->module == module &&
		    known->return_address == address) {
			known->published = false;
			return true;
		}
	}
	if (trace->covers.count == MOST_COVERS ||
	    !sites_find_landing(module, address, shadow_stack, &landing) ||
	    (callback->bytes.is_result && !landing.result_intact) ||
	    (!callback->leaves_unseen && (!landing.emulated || landing.joined)))
		return false;
	place.address = landing.address;
	site.sp_delta = landing.sp_delta;
	site.distance = landing.address - address;
	site.flags = module_is_go(module) ? SITE_GO : 0;
	site_index = site_of(trace, module, address);
	if (site_index < 0)
		site_index = uprobes_add(trace, &place, &site, NULL);
	cover = site_index < 0 ? NULL : VEC_ADD(&trace->covers);
	if (!cover)
		return false;
	*cover = (struct cover){
		.module = module, .return_address = address, .callback = index, .site = site_index
	};
	uprobes_want(trace, site_index, true);
	return true;
}

void landings_cover_known_callers(struct cbt_trace *trace, int index)
{
	const struct callback *callback = &trace->plan->callbacks.items[index];
	struct return_addresses callers = { 0 };

	sites_find_callers(callback->module, callback->address, &callers);
	/* A launched process may turn its shadow stack on later. */
	for (size_t i = 0; i < callers.list.count && i < MOST_KNOWN_CALLERS; i++)
		cover_caller(trace, index, callback->module, callers.list.items[i], true);
	VEC_FREE(&callers.list);
}

void landings_on_caller(struct cbt_trace *trace, const struct note *note)
{
	struct target *target = targets_find(trace, (pid_t)note->pid);
	const struct mapping *mapping;

	if (!target || note->id >= trace->callbacks_applied || trace->stopped)
		return;
	/* Its ret probes still serve, and moving them is only for speed. */
	if (trace->exits[note->id].stage == EXIT_LEARNING && !targets_accept_probes(trace))
		return;
	fast_exit_undo(trace, note->id);
	target_catch_up(trace, target);
	mapping = process_mapping_at(target->process, note->values[0]);
	if (mapping &&
	    cover_caller(trace, note->id, mapping->module, note->values[0] - mapping->bias,
			 process_has_shadow_stack(target->process)))
		return;
	trace->exits[note->id].stage = EXIT_STAYS_SLOW;
	if (trace->plan->callbacks.items[note->id].leaves_unseen)
		trace_notice(
			trace, CBT_NOTICE_WARNING,
			"%s may end by jumping elsewhere, and one of its callers cannot be probed: "
			"calls that end so are counted as untimed",
			trace->plan->callbacks.items[note->id].name);
}

static void publish(struct cbt_trace *trace, const struct cover *cover, uint32_t covered)
{
	VEC_EACH(entry, &trace->targets) {
		const struct target *target = *entry;

		if (target->exited || target->has_failed_probes ||
		    !uprobes_attached(target, cover->site))
			continue;
		VEC_EACH(mapping, &target->process->mappings) {
			struct caller_key key = { cover->return_address + mapping->bias,
						  target->tgid, target->generation,
						  cover->callback };

			if (mapping->module == cover->module && !mapping->gone)
				bpf_map_update_elem(trace->kernel->maps.callers, &key, &covered,
						    BPF_ANY);
		}
	}
}

void landings_publish(struct cbt_trace *trace)
{
	VEC_EACH(cover, &trace->covers) {
		if (!cover->published)
			publish(trace, cover, true);
		cover->published = true;
	}
}

void landings_uncover(struct cbt_trace *trace, int callback)
{
	VEC_EACH(cover, &trace->covers) {
		if (cover->callback == callback) {
			publish(trace, cover, false);
			uprobes_want(trace, cover->site, false);
		}
	}
	INCREASE(trace->kernel->state->cover_serial, 1);
	VEC_KEEP(cover, &trace->covers, cover->callback != callback);
	VEC_EACH(cover, &trace->covers)
		uprobes_want(trace, cover->site, true);
}

static bool still_holds(const struct cbt_trace *trace, const struct target *target,
			const struct caller_key *key)
{
	const struct mapping *mapping = process_mapping_at(target->process, key->return_address);

	return !target->exited && key->generation == (uint16_t)target->generation && mapping &&
	       !mapping->gone &&
	       site_of(trace, mapping->module, key->return_address - mapping->bias) >= 0;
}

void landings_forget(struct cbt_trace *trace, const struct target *target)
{
	int map = trace->kernel->maps.callers;
	struct caller_key key, next;
	bool more = !bpf_map_get_next_key(map, NULL, &next);

	while (more) {
		key = next;
		more = !bpf_map_get_next_key(map, &key, &next);
		if (key.tgid == target->tgid && !still_holds(trace, target, &key))
			bpf_map_delete_elem(map, &key);
	}
	INCREASE(trace->kernel->state->cover_serial, 1);
	VEC_EACH(cover, &trace->covers)
		cover->published = false;
}
