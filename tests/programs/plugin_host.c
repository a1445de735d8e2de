/*
 * A host for all five plug-in formats, with one input and one output.
 *
 * Usage: plugin_host CYCLES STEP...
 * A step is FORMAT:INDEX:PATH, which makes an instance of the file's INDEXth plug-in; `wait`, for
 * go; or `play`, which runs CYCLES cycles and then releases the LV2 and VST3 instances. Instance
 * number N, from 0, sits out the first N cycles, so that its count tells it from the others.
 */
#include <dlfcn.h>
#include <string.h>

#include "harness.h"

#define FRAMES 64
#define RATE 48000.0
#define PORTS 32
#define MAX_INSTANCES 16

/* Every format's tables are arrays of words. */
typedef void *word;
#define CALL(result, function, ...) ((result(*)(__VA_ARGS__))(function))

struct instance {
	word *table;
	void *handle;
	void (*process)(const struct instance *);
	long calls;
};

static float buffers[PORTS][FRAMES];
static float *inputs[] = { buffers[0] }, *outputs[] = { buffers[1] };

static uint32_t map_uri(void *context, const char *uri)
{
	static const char *known[256];
	uint32_t id = 1;

	(void)context;
	while (known[id] && strcmp(known[id], uri) != 0)
		id++;
	known[id] = known[id] ?: strdup(uri);
	return id;
}

static void run_lv2(const struct instance *instance)
{
	CALL(void, instance->table[4], void *, uint32_t)(instance->handle, FRAMES);
	KEEP(instance);
}

static void open_lv2(struct instance *instance, void *library, int index)
{
	static const int32_t frames = FRAMES;
	static word map[] = { NULL, map_uri };
	static struct {
		uint32_t context, subject, key, size, type;
		const void *value;
	} options[2] = { { .size = sizeof(frames), .value = &frames } };
	static word map_feature[] = { "http://lv2plug.in/ns/ext/urid#map", map };
	static word options_feature[] = { "http://lv2plug.in/ns/ext/options#options", options };
	word features[] = { map_feature, options_feature, NULL };
	word *table = CALL(word *, dlsym(library, "lv2_descriptor"), uint32_t)(index);
	void *handle;

	options->key = map_uri(NULL, "http://lv2plug.in/ns/ext/buf-size#maxBlockLength");
	options->type = map_uri(NULL, "http://lv2plug.in/ns/ext/atom#Int");
	handle = CALL(void *, table[1], word *, double, char *, word *)(table, RATE, "/", features);
	*instance = (struct instance){ table, handle, run_lv2, 0 };
	for (uint32_t port = 0; port < PORTS; port++)
		CALL(void, table[2], void *, uint32_t, float *)(handle, port, buffers[port]);
}

/* As a host does that makes an instance for each channel. */
static void run_lv2_channels(const struct instance *instance)
{
	CALL(void, instance->table[4], void *, uint32_t)(*(void **)instance->handle, FRAMES);
	KEEP(instance);
}

static void open_lv2_channels(struct instance *instance, void *library, int index)
{
	void **handles = calloc(1, sizeof(*handles));

	open_lv2(instance, library, index);
	handles[0] = instance->handle;
	*instance = (struct instance){ instance->table, handles, run_lv2_channels, 0 };
}

/* As in an array of pairs, the handle lies between its own descriptor and another plug-in's. */
static void run_lv2_packed(const struct instance *instance)
{
	word *row = instance->handle;

	run_lv2(&(struct instance){ .table = row[2], .handle = row[1] });
	KEEP(instance);
}

static void open_lv2_packed(struct instance *instance, void *library, int index)
{
	word *row = calloc(3, sizeof(*row));

	open_lv2(instance, library, index);
	row[0] = CALL(word *, dlsym(library, "lv2_descriptor"), uint32_t)(!index);
	row[1] = instance->handle;
	row[2] = instance->table;
	*instance = (struct instance){ NULL, row, run_lv2_packed, 0 };
}

static void run_ladspa(const struct instance *instance)
{
	CALL(void, instance->table[14], void *, long)(instance->handle, FRAMES);
	KEEP(instance);
}

static void open_ladspa(struct instance *instance, void *library, int index)
{
	word *table = CALL(word *, dlsym(library, "ladspa_descriptor"), long)(index);
	void *handle = CALL(void *, table[11], word *, long)(table, (long)RATE);

	*instance = (struct instance){ table, handle, run_ladspa, 0 };
	for (long port = 0; port < (long)table[6]; port++)
		CALL(void, table[12], void *, long, float *)(handle, port, buffers[port]);
	if (table[13])
		CALL(void, table[13], void *)(handle);
}

static void *nothing(void)
{
	return NULL;
}

static void run_clap(const struct instance *instance)
{
	struct {
		float **floats, **doubles;
		uint64_t channels, constants;
	} in = { inputs, NULL, 1, 0 }, out = { outputs, NULL, 1, 0 };
	word events[] = { NULL, nothing, nothing };
	struct {
		int64_t time, frames;
		void *transport, *in, *out;
		uint32_t ins, outs;
		word *in_events, *out_events;
	} data = { -1, FRAMES, NULL, &in, &out, 1, 1, events, events };

	CALL(int, instance->table[9], word *, void *)(instance->table, &data);
}

static void open_clap(struct instance *instance, void *library, int index)
{
	static word host[] = { (word)1, NULL,	 NULL,	  "host",  "",	   "",
			       "1",	nothing, nothing, nothing, nothing };
	word *entry = dlsym(library, "clap_entry"), *factory, *described, *plugin;

	CALL(int, entry[2], char *)("/");
	factory = CALL(word *, entry[4], char *)("clap.plugin-factory");
	described = CALL(word *, factory[1], word *, int)(factory, index);
	plugin = CALL(word *, factory[2], word *, word *, char *)(factory, host, described[2]);
	CALL(int, plugin[2], word *)(plugin);
	CALL(int, plugin[4], word *, double, int, int)(plugin, RATE, FRAMES, FRAMES);
	CALL(int, plugin[6], word *)(plugin);
	*instance = (struct instance){ plugin, plugin, run_clap, 0 };
}

/* Its version, sample rate and block size. */
static long answer_vst2(void *effect, int question)
{
	(void)effect;
	return question == 1 ? 2400 : question == 16 ? (long)RATE : question == 17 ? FRAMES : 0;
}

static void run_vst2(const struct instance *instance)
{
	word *effect = instance->table;

	CALL(void, effect[15], word *, float **, float **, int)(effect, inputs, outputs, FRAMES);
	KEEP(instance);
}

static void open_vst2(struct instance *instance, void *library, int index)
{
	void *entry = dlsym(library, "VSTPluginMain") ?: dlsym(library, "main");
	word *effect = CALL(word *, entry, void *)(answer_vst2);

	(void)index;
	/* Open, and switch on. */
	CALL(long, effect[1], word *, int, int, long, void *, float)(effect, 0, 0, 0, NULL, 0);
	CALL(long, effect[1], word *, int, int, long, void *, float)(effect, 12, 0, 1, NULL, 0);
	*instance = (struct instance){ effect, effect, run_vst2, 0 };
}

static void run_vst3(const struct instance *instance)
{
	struct {
		int64_t channels, silence;
		float **floats;
	} in = { 1, 0, inputs }, out = { 1, 0, outputs };
	struct {
		int32_t mode, sample_size, frames, ins, outs;
		void *in, *out, *rest[5];
	} data = { 0, 0, FRAMES, 1, 1, &in, &out, { NULL } };

	CALL(int, instance->table[9], void *, void *)(instance->handle, &data);
}

static void open_vst3(struct instance *instance, void *library, int index)
{
	static const char component_id[] =
		"\xe8\x31\xff\x31\xf2\xd5\x43\x01\x92\x8e\xbb\xee\x25ix\2",
			  processor_id[] =
				  "\x42\4\x3f\x99\xb7\xda\x45\x3c\xa5i\xe7\x9d\x9a\xae\xc3=";
	struct {
		int32_t mode, sample_size, frames;
		double rate;
	} setup = { 0, 0, FRAMES, RATE };
	word **factory, **component, **processor;
	char class[1024];

	CALL(int, dlsym(library, "ModuleEntry"), void *)(library);
	factory = CALL(word **, dlsym(library, "GetPluginFactory"), void)();
	/* The third and later classes are asked for in UTF-16. */
	CALL(int, (*factory)[index < 2 ? 5 : 8], void *, int, char *)(factory, index, class);
	CALL(int, (*factory)[6], void *, char *, const char *, void *)
	(factory, class, component_id, &component);
	CALL(int, (*component)[3], void *, void *)(component, NULL);
	CALL(int, (*component)[0], void *, const char *, void *)
	(component, processor_id, &processor);
	CALL(int, (*processor)[7], void *, void *)(processor, &setup);
	CALL(int, (*component)[11], void *, int)(component, 1);
	*instance = (struct instance){ *processor, processor, run_vst3, 0 };
}

static void open_plugin(struct instance *instance, char *step)
{
	static const struct {
		const char *name;
		void (*open)(struct instance *, void *, int);
	} formats[] = { { "lv2", open_lv2 },
			{ "lv2-channels", open_lv2_channels },
			{ "lv2-packed", open_lv2_packed },
			{ "ladspa", open_ladspa },
			{ "clap", open_clap },
			{ "vst2", open_vst2 },
			{ "vst3", open_vst3 } };
	const char *format = strsep(&step, ":");
	int index = (int)strtol(strsep(&step, ":"), NULL, 10);
	void *library = dlopen(step, RTLD_NOW);

	if (!library) {
		fprintf(stderr, "%s\n", dlerror());
		exit(1);
	}
	for (size_t i = 0; i < sizeof(formats) / sizeof(*formats); i++)
		if (!strcmp(format, formats[i].name))
			formats[i].open(instance, library, index);
}

static void play(struct instance *instances, int first, int count, long cycles)
{
	for (long cycle = 0; cycle < cycles; cycle++) {
		for (int i = first; i < count && i <= cycle; i++) {
			instances[i].process(&instances[i]);
			instances[i].calls++;
		}
		usleep(5000);
	}
	for (int i = first; i < count; i++) {
		truth("calls", instances[i].calls);
		if (instances[i].process == run_lv2)
			CALL(void, instances[i].table[6], void *)(instances[i].handle);
		if (instances[i].process == run_vst3)
			CALL(int, instances[i].table[2], void *)(instances[i].handle);
	}
}

int main(int argc, char **argv)
{
	struct instance *instances = calloc(MAX_INSTANCES, sizeof(*instances));
	int first = 0, count = 0, waited = 0;

	for (int i = 2; i < argc && count < MAX_INSTANCES; i++) {
		if (!strcmp(argv[i], "wait")) {
			wait_for_go();
			waited = 1;
		} else if (!strcmp(argv[i], "play")) {
			play(instances, first, count, strtol(argv[1], NULL, 10));
			first = count;
		} else {
			open_plugin(&instances[count++], argv[i]);
		}
	}
	if (waited)
		done();
	free(instances);
	return 0;
}
