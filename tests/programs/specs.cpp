/* Spans, USDT probes, arguments and awkward names, with exactly known counts. */
#include "harness.h"

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

extern "C" {
__attribute__((section(".probes"))) volatile unsigned short synth_block__begin_semaphore;
__attribute__((section(".probes"))) volatile unsigned short synth_block__end_semaphore;

PROBED void frame_begin(int kind)
{
	KEEP(kind);
}

PROBED void frame_end()
{
	BARRIER();
}

PROBED int handle(int64_t client, int64_t reason, int length)
{
	KEEP(client + reason);
	return length < 0 ? -1 : 2 * length;
}

PROBED void on_xrun()
{
	BARRIER();
}

/* No tracer can be sure where this one ends. */
__asm__(".text\n.globl render_opaque\n.type render_opaque, @function\nrender_opaque:\n"
	".byte 0x06, 0xff, 0xff, 0xff\n.size render_opaque, 4");

PROBED void render()
{
	BARRIER();
}
void render_alias() __attribute__((alias("render"), nothrow));

PROBED static void mix_generic()
{
	BARRIER();
}

void (*pick_mix())()
{
	return mix_generic;
}
void mix() __attribute__((ifunc("pick_mix")));
}

namespace synth
{
struct Voice {
	PROBED void play(float *samples, int count)
	{
		KEEP(samples + count);
	}
	PROBED void play(double *samples)
	{
		KEEP(samples);
	}
	PROBED int operator*(int gain) const
	{
		return 3 * gain;
	}
	PROBED int operator+(int offset) const
	{
		return 3 + offset;
	}
};
} // namespace synth

static void run_spans()
{
	frame_end();
	for (int i = 0; i < 30; i++) {
		frame_begin(i % 3);
		KEEP(getppid());
		sleep_for(1 * MS);
		render();
		frame_end();
		KEEP(getppid());
	}
	on_xrun();
}

static void run_usdt()
{
	for (int i = 0; i < 40; i++) {
		auto voice = static_cast<short>(i % 2 - 1);

		if (synth_block__begin_semaphore)
			DTRACE_PROBE2(synth, block__begin, voice, 256);
		render();
		if (synth_block__end_semaphore)
			DTRACE_PROBE(synth, block__end);
	}
	truth("semaphore", synth_block__begin_semaphore);
}

static void run_arguments()
{
	for (int i = 0; i < 60; i++)
		KEEP(handle(0x7f0000001000 + 0x1000 * (i % 2), i % 3 - 1, i % 3 ? 10 : -5));
}

static void run_many_keys()
{
	for (int64_t i = 0; i < 20000; i++)
		KEEP(handle(0, i << 33, 1));
}

static inline __attribute__((always_inline)) void clip(int sample)
{
	KEEP(sample);
}
static void (*volatile clip_pointer)(int) = clip;

static inline __attribute__((always_inline)) void fold(int sample)
{
	KEEP(sample + 1);
}

static void run_names()
{
	synth::Voice voice;

	for (int i = 0; i < 10; i++) {
		voice.play(nullptr, i);
		voice.play(nullptr, i);
		voice.play(nullptr);
		KEEP(voice * i);
		KEEP(voice + i);
		render_alias();
		mix();
		clip(i);
		clip_pointer(i);
		fold(i);
	}
}

int main(int argc, char **argv)
{
	static const scenario scenarios[] = {
		{ "spans", run_spans },		{ "usdt", run_usdt },
		{ "arguments", run_arguments }, { "many_keys", run_many_keys },
		{ "names", run_names },
	};

	return run_rounds(FIND_SCENARIO(scenarios, argc > 1 ? argv[1] : nullptr));
}
