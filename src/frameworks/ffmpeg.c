/* FFmpeg's libraries export the calls of their codecs and formats. Filters are found in a graph. */
#include "frameworks/ffmpeg_live.h"
#include "frameworks/framework.h"
#include "frameworks/table.h"

#include <string.h>
#include <sys/param.h>

#define GRAPH_FILTERS 8
#define GRAPH_FILTER_COUNT 16
#define CONTEXT_FILTER 8
#define CONTEXT_INPUT_PADS 24
#define CONTEXT_INPUT_COUNT 40
#define CONTEXT_OUTPUT_PADS 48
#define PAD_FILTER_FRAME 24
#define PAD_REQUEST_FRAME 32
#define MOST_FILTERS 256

enum library {
	CODECS,
	FORMATS,
	FILTERS,
	LIBRARIES
};

static const char *const library_names[LIBRARIES] = { "libavcodec.so.", "libavformat.so.",
						      "libavfilter.so." };

/* Where the fields are that move between releases: here, 5 to 8. */
static const struct release {
	unsigned majors[LIBRARIES];
	uint16_t packet_time_base, stream_time_base, stream_parameters, url, activate,
		decode_errors;
} releases[] = {
	{ { 59, 59, 8 }, 724, 16, 208, 56, 104, 376 },
	{ { 60, 60, 9 }, 716, 32, 16, 56, 96, 376 },
	{ { 61, 61, 10 }, 92, 32, 16, 88, 96, 344 },
	{ { 62, 62, 11 }, 92, 32, 16, 88, 104, 320 },
};

struct ffmpeg {
	const struct release *releases[LIBRARIES];
};

/* Those with one verb follow one another, and are one stage. */
static const struct function {
	enum library library;
	const char *name, *verb;
	enum stage_call call;
	bool only_adds_time;
} functions[] = {
	{ FORMATS, "av_read_frame", "read", CALL_DEMUXER, false },
	{ CODECS, "avcodec_send_packet", "decode", CALL_DECODER, false },
	{ CODECS, "avcodec_receive_frame", "decode", CALL_CODEC, true },
	{ FILTERS, "av_buffersink_get_frame_flags", "filter graph", CALL_GRAPH_END, false },
	{ FILTERS, "av_buffersink_get_frame", "filter graph", CALL_GRAPH_END, false },
	{ FILTERS, "av_buffersink_get_samples", "filter graph", CALL_GRAPH_END, false },
	{ FILTERS, "av_buffersrc_add_frame_flags", "filter graph", CALL_GRAPH_END, false },
	{ FILTERS, "avfilter_graph_request_oldest", "filter graph", CALL_FILTER_GRAPH, false },
	{ CODECS, "avcodec_send_frame", "encode", CALL_ENCODER, false },
	{ CODECS, "avcodec_receive_packet", "encode", CALL_CODEC, true },
	{ FORMATS, "av_interleaved_write_frame", "write", CALL_MUXER, false },
	{ FORMATS, "av_write_frame", "write", CALL_MUXER, false },
};

static void add_functions(struct framework_use *use, struct module *module, enum library library,
			  const struct release *release)
{
	const struct function *last = NULL;
	int sibling = NO_CALLBACK;

	if (library == CODECS)
		use->expects_stream |= ffmpeg_was_started_live(use->process);
	for (const struct function *each = functions; each < functions + ARRAY_LENGTH(functions);
	     each++) {
		struct stage_setup setup = {
			.time_base = library == CODECS ? release->packet_time_base
						       : release->stream_time_base,
			.parameters = release->stream_parameters,
			.frame_errors = each->call == CALL_CODEC && !strcmp(each->verb, "decode")
						? release->decode_errors
						: 0,
			.call = each->call,
			.only_adds_time = each->only_adds_time,
		};
		int index;

		if (each->library != library)
			continue;
		if (last && strcmp(last->verb, each->verb) != 0)
			sibling = NO_CALLBACK;
		index = use_add_stages(use, use_find_function(use, module, each->name), each->verb,
				       setup, sibling);
		sibling = sibling == NO_CALLBACK ? index : sibling;
		last = each;
	}
}

static void add_stages(struct framework_use *use, struct module *module)
{
	struct ffmpeg *ffmpeg = use->state;

	for (enum library library = 0; library < LIBRARIES; library++) {
		const char *name = library_names[library];
		const struct release *known = NULL;

		if (!module_name_starts(module, name))
			continue;
		for (size_t i = 0; i < ARRAY_LENGTH(releases); i++)
			if (releases[i].majors[library] ==
			    strtoul(module_name(module) + strlen(name), NULL, 10))
				known = ffmpeg->releases[library] = &releases[i];
		if (known)
			add_functions(use, module, library, known);
		else
			plan_note(use->plan, true,
				  "%s is of an unknown version of FFmpeg, so only threads are "
				  "judged, and not its stages",
				  module_name(module));
	}
}

/* A filter works in its own loop, or on each frame that comes, or makes one when it is asked. */
static void add_filter(struct framework_use *use, const struct release *release, uint64_t context)
{
	uint64_t filter = use_read_word(use, context + CONTEXT_FILTER);
	uint64_t function = use_read_word(use, filter + release->activate);
	bool has_input = (uint32_t)use_read_word(use, context + CONTEXT_INPUT_COUNT);
	struct stage_setup setup = { .call = CALL_FILTER };
	char name[STAGE_NAME_SIZE] = "";

	/* The ends of a graph only hold frames. */
	process_read(use->process, use_read_word(use, filter), name, sizeof(name) - 1);
	if (strstr(name, "buffer"))
		return;
	use->expects_stream |= ffmpeg_filter_keeps_time(name);
	if (!function) {
		uint64_t pad = use_read_word(
			use, context + (has_input ? CONTEXT_INPUT_PADS : CONTEXT_OUTPUT_PADS));

		function = use_read_word(use,
					 pad + (has_input ? PAD_FILTER_FRAME : PAD_REQUEST_FRAME));
		setup.call = has_input ? CALL_FILTER_INPUT : CALL_FILTER_OUTPUT;
	}
	use_add_stages(use, function_in_memory(use->process, function), "filter", setup,
		       NO_CALLBACK);
}

static void saw_stage(struct framework_use *use, const struct stage_sighting *stage)
{
	const struct ffmpeg *ffmpeg = use->state;
	const struct release *filters = ffmpeg->releases[FILTERS],
			     *formats = ffmpeg->releases[FORMATS];
	uint64_t object = STAGE_OBJECT(stage->instance);
	char url[16] = "";

	if (filters && (stage->call == CALL_FILTER_GRAPH || stage->call == CALL_GRAPH_END)) {
		uint64_t list = use_read_word(use, object + GRAPH_FILTERS);
		uint32_t count = use_read_word(use, object + GRAPH_FILTER_COUNT);

		for (uint64_t i = 0; i < MIN(count, MOST_FILTERS); i++)
			add_filter(use, filters, use_read_word(use, list + 8 * i));
	}
	if (formats && stage->call == CALL_DEMUXER)
		process_read(use->process, use_read_word(use, object + formats->url), url,
			     sizeof(url) - 1);
	ffmpeg_look_for_live_signs(use, stage, url);
}

const struct framework framework_ffmpeg = {
	.preset = "ffmpeg",
	.title = "FFmpeg",
	.libraries = NAMES("libavcodec.so"),
	.add_stages = add_stages,
	.stream_library = "libavformat.so",
	.saw_stage = saw_stage,
	.state_size = sizeof(struct ffmpeg),
};
