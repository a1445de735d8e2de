/*
 * A small sampler that plays to nowhere for a minute. Its audio callback has three sins for
 * cbtrace to find: it shares a lock with a loader, it allocates, and it writes a log.
 */
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <mutex>
#include <pthread.h>
#include <thread>
#include <vector>

/* Functions this small would otherwise be inlined, and leave nothing to probe. */
#define OUT_OF_LINE __attribute__((noinline))

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr size_t rate = 48000, frames = 480, voices = 32;
constexpr auto period = 10ms;
using Buffer = std::array<float, frames>;
using Samples = std::vector<float>;

struct Bank {
	std::mutex lock;
	Samples samples = Samples(rate);

	OUT_OF_LINE void reload()
	{
		std::lock_guard<std::mutex> held(lock);

		std::this_thread::sleep_for(25ms); /* a slow disk */
		for (size_t i = 0; i < samples.size(); i++)
			samples[i] = std::sin(static_cast<float>(i) * 0.0576F);
	}
};

struct Sampler {
	Bank &bank;
	size_t position = 0;

	/* Sin 1: waits for a lock that an ordinary thread holds while it reads the disk. */
	OUT_OF_LINE void voiceFor(size_t note, Buffer &voice)
	{
		std::lock_guard<std::mutex> held(bank.lock);

		for (size_t i = 0; i < frames; i++)
			voice[i] = bank.samples[(position + i) * note % rate];
	}

	OUT_OF_LINE void render(Buffer &out)
	{
		Buffer voice;

		for (size_t note = 1; note <= voices; note++) {
			voiceFor(note, voice);
			for (size_t i = 0; i < frames; i++)
				out[i] += std::tanh(voice[i]) / voices;
		}
		position += frames;
	}
};

struct Reverb {
	/* Sin 2: allocates its scratch space in every call. */
	OUT_OF_LINE static void render(Buffer &out)
	{
		const Samples dry(out.begin(), out.end());

		for (size_t delay = 7; delay < frames; delay += 7)
			for (size_t i = delay; i < frames; i++)
				out[i] += dry[i - delay] / static_cast<float>(delay);
	}
};

struct Engine {
	Sampler sampler;
	FILE *log;
	unsigned calls = 0;

	/* Sin 3: writes to a file. */
	OUT_OF_LINE void logPeak(const Buffer &out) const
	{
		fprintf(log, "peak %.2f\n", *std::max_element(out.begin(), out.end()));
		if (fflush(log) != 0)
			perror("engine: log");
	}

	OUT_OF_LINE void process(Buffer &out)
	{
		out.fill(0);
		sampler.render(out);
		Reverb::render(out);
		if (calls % 10 == 0)
			logPeak(out);
		calls++;
	}
};

static void play(Engine &engine, Clock::time_point end)
{
	const sched_param priority = { 50 };
	Buffer out;

	pthread_setname_np(pthread_self(), "audio");
	pthread_setschedparam(pthread_self(), SCHED_FIFO, &priority); /* it plays without, too */
	for (auto due = Clock::now(); due < end;) {
		engine.process(out);
		while (due <= Clock::now())
			due += period;
		std::this_thread::sleep_until(due);
	}
}

static void load(Bank &bank, Clock::time_point end)
{
	pthread_setname_np(pthread_self(), "loader");
	while (Clock::now() < end) {
		std::this_thread::sleep_for(1300ms);
		bank.reload();
	}
}

int main()
{
	const auto end = Clock::now() + 60s;
	Bank bank;
	Engine engine = { { bank }, tmpfile() };

	if (engine.log == nullptr) {
		perror("engine: cannot make a temporary file");
		return 1;
	}
	std::thread audio(play, std::ref(engine), end), loader(load, std::ref(bank), end);
	audio.join();
	loader.join();
}
