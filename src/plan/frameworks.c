#include "plan/frameworks.h"

#include "plan/presets.h"

#include <string.h>
#include <strings.h>

/* Where process is in struct pw_stream_events and struct pw_filter_events. */
#define PW_STREAM_PROCESS 64
#define PW_FILTER_PROCESS 56

const struct framework frameworks[] = {
	{
		.preset = "obs",
		.title = "OBS",
		.libraries = { "libobs.so" },
		.exclusive = true,
		.add_probes = obs_add_probes,
	},
	{
		.preset = "lws",
		.title = "libwebsockets",
		.libraries = { "libwebsockets" },
		.hooks = {
			{ "lws_create_context", HOOK_CONFIGURES, 0, 0 },
			{ "lws_create_vhost", HOOK_CONFIGURES, 1, 0 },
			{ "lws_callback_on_writable", HOOK_USES, 0, 0 },
		},
		.read_memory = lws_read_memory,
		.read_argument = lws_read_argument,
	},
	{
		.preset = "portaudio",
		.title = "PortAudio",
		.libraries = { "libportaudio.so" },
		.hooks = {
			{ "Pa_StartStream", HOOK_CONFIGURES, 0, 0 },
		},
		.has_cycles = true,
		.covers_backends = true,
		.read_memory = portaudio_read_memory,
		.read_argument = portaudio_read_stream,
	},
	{
		.title = "ALSA",
		.libraries = { "libasound.so", "libasound_module_" },
		.has_cycles = true,
	},
	{
		.title = "PulseAudio",
		.libraries = { "libpulse.so", "libpulsecommon", "libpulse-simple" },
		.has_cycles = true,
	},
	{
		.preset = "jack",
		.title = "JACK",
		.libraries = { "libjack.so", "libjackserver.so" },
		.hooks = {
			{ "jack_set_process_callback", HOOK_REGISTERS, 1, 0 },
			{ "jack_set_xrun_callback", HOOK_XRUNS, 1, 0 },
			{ "jack_port_get_buffer", HOOK_SERVES, 0, 0 },
		},
		.has_cycles = true,
	},
	{
		.preset = "pipewire",
		.title = "PipeWire",
		/* Its other modules, such as filter-chain, use streams as applications do. */
		.libraries = { "libpipewire-0.", "libspa-", "libpipewire-module-client-node",
			       "libpipewire-module-protocol-native" },
		.hooks = {
			{ "pw_stream_new_simple", HOOK_LISTENS, 3, PW_STREAM_PROCESS },
			{ "pw_stream_add_listener", HOOK_LISTENS, 2, PW_STREAM_PROCESS },
			{ "pw_filter_new_simple", HOOK_LISTENS, 3, PW_FILTER_PROCESS },
			{ "pw_filter_add_listener", HOOK_LISTENS, 2, PW_FILTER_PROCESS },
			{ "pw_stream_dequeue_buffer", HOOK_SERVES, 0, 0 },
			{ "pw_filter_dequeue_buffer", HOOK_SERVES, 0, 0 },
			{ "pw_filter_get_dsp_buffer", HOOK_SERVES, 0, 0 },
		},
		.has_cycles = true,
		.defers_work = true,
	},
};

const size_t framework_count = ARRAY_LENGTH(frameworks);

unsigned framework_bit(const struct framework *framework)
{
	return 1U << (framework - frameworks);
}

const struct framework *framework_of_preset(const char *name)
{
	for (size_t i = 0; i < framework_count; i++)
		if (frameworks[i].preset && strcasecmp(name, frameworks[i].preset) == 0)
			return &frameworks[i];
	return NULL;
}

static bool is_named(const struct module *module, const char *const *starts, size_t count)
{
	for (size_t i = 0; module && i < count && starts[i]; i++)
		if (strncmp(module_name(module), starts[i], strlen(starts[i])) == 0)
			return true;
	return false;
}

bool framework_is_library(const struct framework *framework, const struct module *module)
{
	return is_named(module, framework->libraries, 1);
}

const struct framework *framework_of_module(const struct module *module)
{
	for (size_t i = 0; i < framework_count; i++)
		if (is_named(module, frameworks[i].libraries, ARRAY_LENGTH(frameworks->libraries)))
			return &frameworks[i];
	return NULL;
}

/* Code that acts for whoever called it. */
static bool is_runtime(const struct module *module)
{
	static const char *const runtimes[] = { "libc.so",   "libc-2.",	  "libpthread", "librt.so",
						"libstdc++", "libc++.so", "ld-musl",	"[vdso]" };

	return is_named(module, runtimes, ARRAY_LENGTH(runtimes));
}

const struct framework *framework_of_stack(const struct raw_stack *stack)
{
	const struct framework *nearest = NULL;

	for (size_t i = 0; i < stack->count; i++) {
		const struct framework *framework = framework_of_module(stack->frames[i].module);

		if (!framework && !is_runtime(stack->frames[i].module))
			break;
		if (framework && (!nearest || framework < nearest))
			nearest = framework;
	}
	return nearest;
}

struct code_address framework_callee(const struct raw_stack *stack)
{
	for (size_t i = 0; i + 1 < stack->count; i++) {
		const struct code_address *frame = &stack->frames[i];
		uint64_t start, size;

		if (!frame->module || framework_of_module(frame->module) ||
		    is_runtime(frame->module) || !framework_of_module(frame[1].module))
			continue;
		if (!module_function_bounds(frame->module, frame->address - frame->returned, &start,
					    &size))
			start = frame->address;
		return (struct code_address){ frame->module, start, 0 };
	}
	return (struct code_address){ 0 };
}
