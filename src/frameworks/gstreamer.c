/* An element's work on a buffer lies inside the call by which another passes that to it. */
#include "frameworks/framework.h"
#include "frameworks/table.h"

#define LIBRARY "libgstreamer-"
#define APP_LIBRARY "libgstapp-1.0.so"

/* A use's state. The two libraries may come in either order. */
struct gstreamer {
	struct code_address take;
	int push; /* the callback, plus one */
};

static bool watch(struct framework_use *use, struct module *library, const char *name,
		  enum probe_role role)
{
	struct code_address function = use_find_function(use, library, name);
	struct probe probe;

	return function.module && !probe_at_entry(&probe, role, library, function.address, NULL) &&
	       !plan_add_probe(use->plan, &probe, NULL);
}

static int add_core_stages(struct framework_use *use, struct module *library)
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

	of_ghosts = use_find_function(use, library, "gst_proxy_pad_iterate_internal_links_default");
	if (!module_name_starts(library, LIBRARY "1.0.so") || !of_ghosts.module ||
	    !watch(use, library, "gst_pad_link_full", PROBE_LINK_PADS) ||
	    !watch(use, library, "gst_element_change_state", PROBE_CHANGE_STATE)) {
		plan_note(use->plan, true,
			  "%s is an unknown version of GStreamer, so only threads are judged, and "
			  "not its elements",
			  module_name(library));
		return NO_CALLBACK;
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
	return first;
}

static void add_stages(struct framework_use *use, struct module *library)
{
	struct gstreamer *known = use->state;

	if (module_name_starts(library, LIBRARY))
		known->push = add_core_stages(use, library) + 1;
	else if (module_name_starts(library, APP_LIBRARY))
		known->take = use_find_function(use, library, "gst_app_sink_try_pull_object");
	if (!known->push || !known->take.module)
		return;
	use_add_stages(use, known->take, "", (struct stage_setup){ .call = CALL_TAKE },
		       known->push - 1);
	known->take.module = NULL;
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
	.state_size = sizeof(struct gstreamer),
};
