/* An element's work on a buffer lies inside the call by which another passes that to it. */
#include "frameworks/framework.h"
#include "frameworks/table.h"

#define LIBRARY "libgstreamer-"

static bool watch(struct framework_use *use, struct module *library, const char *name,
		  enum probe_role role)
{
	struct code_address function = use_find_function(use, library, name);
	struct probe probe;

	return function.module && !probe_at_entry(&probe, role, library, function.address, NULL) &&
	       !plan_add_probe(use->plan, &probe, NULL);
}

static void add_stages(struct framework_use *use, struct module *library)
{
	static const struct {
		const char *name;
		enum stage_call call;
	} functions[] = {
		{ "gst_pad_push", CALL_PUSH },
		{ "gst_pad_push_list", CALL_PUSH_LIST },
		{ "gst_pad_pull_range", CALL_PULL },
		{ "gst_clock_id_wait", CALL_CLOCK_WAIT },
		{ "gst_message_new_qos", CALL_DROP },
		{ "gst_pad_pause_task", CALL_PAUSE_TASK },
		{ "gst_message_new_error_with_details", CALL_ERROR },
	};
	struct code_address of_ghosts;
	int first = NO_CALLBACK;

	if (!module_name_starts(library, LIBRARY))
		return;
	of_ghosts = use_find_function(use, library, "gst_proxy_pad_iterate_internal_links_default");
	if (!module_name_starts(library, LIBRARY "1.0.so") || !of_ghosts.module ||
	    !watch(use, library, "gst_pad_link_full", PROBE_LINK_PADS) ||
	    !watch(use, library, "gst_element_change_state", PROBE_CHANGE_STATE)) {
		plan_note(use->plan, true,
			  "%s is an unknown version of GStreamer, so only threads are judged, and "
			  "not its elements",
			  module_name(library));
		return;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(functions); i++) {
		struct code_address function = use_find_function(use, library, functions[i].name);
		const struct stage_setup setup = {
			.proxy_function = (int32_t)(of_ghosts.address - function.address),
			.call = functions[i].call,
		};
		int index = use_add_stages(use, function, "", setup, first);

		first = first == NO_CALLBACK ? index : first;
	}
}

/* Whether it is live or not, the time stamps say all that there is to say of its pace. */
static void saw_stage(struct framework_use *use, const struct stage_sighting *stage)
{
	(void)stage;
	use->keeps_time = true;
}

const struct framework framework_gstreamer = {
	.preset = "gstreamer",
	.title = "GStreamer",
	.libraries = NAMES(LIBRARY),
	.add_stages = add_stages,
	.saw_stage = saw_stage,
};
