/*
 * graph_client NAME WORK_US [records]: a JACK client that passes sound on, or only takes it in, and
 * works so long in each cycle. Each line of its input is "connect FROM TO", "freewheel 1" or 0, or
 * a fault that makes one cycle overrun: spike, sleep, lock, faults, hog or hang; or burst, which is
 * several spikes in a row. It answers once any but a hang is over, with the time of day at which a
 * fault began, or 0 if it held up no cycle.
 */
#include "harness.h"

#include <jack/jack.h>
#include <stdatomic.h>
#include <sys/mman.h>

#define CLIENT_PRIORITY 60
#define HOG_PRIORITY 65
#define BURST_SPIKES 5
#define LONGEST_LIFE_SECONDS 120

enum fault {
	NO_FAULT,
	SPIKE,
	SLEEP,
	LOCK,
	FAULTS,
	HANG
};

static jack_port_t *input, *output;
static pthread_mutex_t presets = PTHREAD_MUTEX_INITIALIZER;
static int64_t work;
static _Atomic int64_t period, began_at, calls, spikes_left;
static _Atomic enum fault next_fault;
static _Atomic pthread_t audio_thread;

PROBED static void rebuild_filter(void)
{
	for (int64_t end = now() + period * 3 / 2; now() < end;)
		for (volatile int i = 0; i < 20000; i++)
			continue;
}

PROBED static void wait_for_disk(void)
{
	sleep_for(period * 3 / 2);
	BARRIER();
}

PROBED static void read_preset(void)
{
	pthread_mutex_lock(&presets);
	pthread_mutex_unlock(&presets);
	BARRIER();
}

PROBED static void fill_new_buffer(void)
{
	const size_t size = 1 << 30, page = sysconf(_SC_PAGESIZE);
	char *buffer = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	int64_t end = now() + period * 3 / 2;

	CHECK(buffer != MAP_FAILED);
	for (size_t i = 0; i < size && now() < end; i += page)
		buffer[i] = 1;
}

static int process(jack_nframes_t frames, void *client)
{
	enum fault fault = atomic_exchange(&next_fault, NO_FAULT);

	audio_thread = pthread_self();
	period = frames * SECOND / jack_get_sample_rate(client);
	if (output)
		memmove(jack_port_get_buffer(output, frames), jack_port_get_buffer(input, frames),
			frames * sizeof(float));
	spin(work);
	calls++;
	if (fault)
		began_at = read_clock(CLOCK_REALTIME);
	if (fault == SPIKE || (spikes_left && spikes_left--))
		rebuild_filter();
	else if (fault == SLEEP)
		wait_for_disk();
	else if (fault == LOCK)
		read_preset();
	else if (fault == FAULTS)
		fill_new_buffer();
	else if (fault == HANG)
		sleep_for(1400 * MS);
	return 0;
}

static void *hog(void *unused)
{
	const struct sched_param below_hog = { .sched_priority = CLIENT_PRIORITY };
	cpu_set_t one, all;
	int64_t calls_before;

	CHECK(!sched_getaffinity(0, sizeof(all), &all));
	pin_to_one_core();
	CHECK(!sched_getaffinity(0, sizeof(one), &one));
	CHECK(!pthread_setaffinity_np(audio_thread, sizeof(one), &one));
	CHECK(!pthread_setschedparam(audio_thread, SCHED_FIFO, &below_hog));
	sleep_for(2 * period);
	set_priority(HOG_PRIORITY);
	began_at = read_clock(CLOCK_REALTIME);
	calls_before = calls;
	spin(period * 5 / 2);
	if (calls != calls_before)
		began_at = 0;
	CHECK(!pthread_setaffinity_np(audio_thread, sizeof(all), &all));
	return unused;
}

static void inject(enum fault fault)
{
	pthread_mutex_lock(&presets);
	next_fault = fault;
	while (!began_at)
		sleep_for(MS);
	sleep_for(period * 3 / 2);
	pthread_mutex_unlock(&presets);
}

int main(int argc, char **argv)
{
	jack_client_t *client =
		argc >= 3 ? jack_client_open(argv[1], JackNoStartServer, NULL) : NULL;
	char line[256], from[100], to[100];

	CHECK(client != NULL);
	alarm(LONGEST_LIFE_SECONDS);
	work = strtol(argv[2], NULL, 10) * US;
	input = jack_port_register(client, "in", JACK_DEFAULT_AUDIO_TYPE, JackPortIsInput, 0);
	if (argc == 3)
		output = jack_port_register(client, "out", JACK_DEFAULT_AUDIO_TYPE,
					    JackPortIsOutput, 0);
	jack_set_process_callback(client, process, client);
	CHECK(!jack_activate(client));
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		began_at = 0;
		if (sscanf(line, "connect %99s %99s", from, to) == 2)
			for (int tries = 0; jack_connect(client, from, to); sleep_for(50 * MS))
				CHECK(++tries < 100);
		else if (sscanf(line, "freewheel %1[01]", to) == 1)
			CHECK(!jack_set_freewheel(client, *to == '1'));
		else if (!strcmp(line, "hang\n"))
			inject(HANG);
		else if (!strcmp(line, "burst\n"))
			spikes_left = BURST_SPIKES;
		else if (!strcmp(line, "faults\n"))
			inject(FAULTS);
		else if (!strcmp(line, "hog\n"))
			join_thread(start_thread("hog", hog, NULL));
		else
			inject(!strcmp(line, "spike\n")	  ? SPIKE
			       : !strcmp(line, "sleep\n") ? SLEEP
							  : LOCK);
		if (began_at)
			sleep_for(6 * period); /* for the graph to catch up */
		printf("%lld\n", (long long)began_at);
	}
	return jack_client_close(client);
}
