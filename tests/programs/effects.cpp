/*
 * Two LV2 plug-ins that share every function, of which the second allocates. `instantiate` and
 * `run` both end in a jump. And VST3 classes that share all their code, with C++ interfaces as
 * Steinberg's kit has them. With SECRET, that code allocates, and its vtable has no known shape.
 */
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>

#define EXPORT extern "C" __attribute__((visibility("default")))

struct Effect {
	void (*process)(Effect *);
	long calls;
};

static void count(Effect *effect)
{
	effect->calls++;
}

static void allocate(Effect *effect)
{
	void *volatile block = malloc(64);

	free(block);
	effect->calls++;
}

struct Descriptor {
	const char *uri;
	void *(*instantiate)(const Descriptor *);
	void (*connect_port)(Effect *);
	void *activate;
	void (*run)(Effect *);
	void *deactivate;
	void (*cleanup)(void *);
	void *extension_data;
};

static void (*next_process)(Effect *);

static void *instantiate(const Descriptor *descriptor)
{
	next_process = strstr(descriptor->uri, "greedy") ? allocate : count;
	return malloc(sizeof(Effect));
}

static void connect_port(Effect *effect)
{
	*effect = { next_process, 0 };
}

static void run(Effect *effect)
{
	effect->process(effect);
}

#ifndef SECRET
EXPORT
#endif
const Descriptor *lv2_descriptor(uint32_t index)
{
	static const Descriptor all[] = {
		{ "urn:test:frugal", instantiate, connect_port, nullptr, run, nullptr, free,
		  nullptr },
		{ "urn:test:greedy", instantiate, connect_port, nullptr, run, nullptr, free,
		  nullptr },
	};

	return index < 2 ? &all[index] : nullptr;
}

#define SLOT(name)                                                                                 \
	virtual int name()                                                                         \
	{                                                                                          \
		return __LINE__;                                                                   \
	}

namespace Steinberg
{
struct FUnknown {
	virtual int queryInterface(const char *id, void **found) = 0;
	SLOT(addRef)
	virtual int release() = 0;
};

namespace Vst
{
struct IComponent : FUnknown {
	SLOT(initialize)
	SLOT(terminate)
	SLOT(getControllerClassId)
	SLOT(setIoMode)
	SLOT(getBusCount)
	SLOT(getBusInfo)
	SLOT(getRoutingInfo)
	SLOT(activateBus)
	SLOT(setActive)
	SLOT(setState)
	SLOT(getState)
};

struct IAudioProcessor : FUnknown {
	SLOT(setBusArrangements)
	SLOT(getBusArrangement)
	SLOT(canProcessSampleSize)
	SLOT(getLatencySamples)
	SLOT(setupProcessing)
	SLOT(setProcessing)
	virtual int process() = 0;
	SLOT(getTailSamples)
#ifdef SECRET
	SLOT(oneMore)
#endif
};
} // namespace Vst
} // namespace Steinberg

struct AudioEffect : Steinberg::Vst::IComponent, Steinberg::Vst::IAudioProcessor {
	int queryInterface(const char *, void **found) override
	{
		*found = static_cast<IAudioProcessor *>(this);
		return 0;
	}
};

struct Gain final : AudioEffect {
	int calls = 0;

	int release() override
	{
		free(this);
		return 0;
	}

	int process() override
	{
#ifdef SECRET
		Effect effect = {};

		allocate(&effect);
#endif
		return ++calls < 0;
	}
};

struct ClassInfo {
	char id[16];
	int32_t cardinality;
	char category[32], name[64];
};

struct WideClassInfo {
	char id[16];
	int32_t cardinality;
	char category[32];
	char16_t name[64];
};

struct Factory : Steinberg::FUnknown {
	int queryInterface(const char *, void **) override
	{
		return -1;
	}
	int release() override
	{
		return 1;
	}
	SLOT(getFactoryInfo)
	SLOT(countClasses)

	virtual int getClassInfo(int index, ClassInfo *info)
	{
		static const ClassInfo all[] = { { "gain", 1, "Audio Module Class", "Gain" },
						 { "trim", 1, "Audio Module Class", "Trim" } };

		*info = all[index];
		return 0;
	}

	virtual int createInstance(const char *, const char *, void **made)
	{
		*made = static_cast<Steinberg::Vst::IComponent *>(new (malloc(sizeof(Gain))) Gain);
		return 0;
	}
	SLOT(getClassInfo2)

	virtual int getClassInfoUnicode(int, WideClassInfo *info)
	{
		*info = { "wide", 1, "Audio Module Class", u"Hall \u00e9\u266a\U0001d11e" };
		return 0;
	}
};

EXPORT Factory *GetPluginFactory()
{
	static Factory factory;

	return &factory;
}

EXPORT bool ModuleEntry()
{
	return true;
}
