/* A callback that faults, allocates and locks, each from a function that names the deed. */
#include "harness.h"

#include <atomic>
#include <initializer_list>
#include <linux/bpf.h>
#include <new>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/syscall.h>

namespace
{
const int calls = 20;
const size_t pages_per_call = 50;
void (*work)();
void *block;
char *fresh;
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
sem_t semaphore, hold_lock;
std::atomic<bool> stop;

struct alignas(128) Aligned {
	char bytes[128];
};
} // namespace

#define DEED(name, statement)                                                                      \
	PROBED void name()                                                                         \
	{                                                                                          \
		statement;                                                                         \
		BARRIER();                                                                         \
	}

namespace synth
{
DEED(process, work())
}

DEED(use_malloc, block = malloc(40))
DEED(use_calloc, block = calloc(4, 10))
DEED(use_realloc, block = realloc(block, 4000))
DEED(use_posix_memalign, KEEP(posix_memalign(&block, 64, 40)))
DEED(use_aligned_alloc, block = aligned_alloc(64, 64))
DEED(use_free, free(block))
DEED(use_new, block = new int)
DEED(use_delete, delete static_cast<int *>(block))
DEED(use_new_array, block = new int[10])
DEED(use_delete_array, delete[] static_cast<int *>(block))
DEED(use_new_nothrow, block = new (std::nothrow) int)
DEED(use_new_aligned, block = new Aligned)
DEED(use_delete_aligned, delete static_cast<Aligned *>(block))
DEED(use_mutex, pthread_mutex_lock(&mutex))
DEED(use_read_lock, pthread_rwlock_rdlock(&rwlock))
DEED(use_write_lock, pthread_rwlock_wrlock(&rwlock))
DEED(use_semaphore, sem_wait(&semaphore))
DEED(use_contended_mutex, pthread_mutex_lock(&mutex))
DEED(heavy_filter, spin(9 * MS))
DEED(light_filter, spin(3 * MS))

PROBED void use_condition()
{
	int64_t at = read_clock(CLOCK_REALTIME) + 50 * MS;
	timespec until = { at / SECOND, at % SECOND };

	KEEP(pthread_cond_timedwait(&condition, &mutex, &until));
}

PROBED void touch_pages()
{
	for (size_t i = 0; i < pages_per_call; i++, fresh += getpagesize())
		*fresh = 1;
}

static void run(void (*each_call)(), int count = calls)
{
	work = each_call;
	for (int i = 0; i < count; i++) {
		synth::process();
		block = malloc(1); /* between calls, where it is no sin */
		KEEP(block);
		free(block);
		sleep_for(5 * MS);
	}
}

static void faults()
{
	size_t size = calls * pages_per_call * getpagesize();

	fresh = static_cast<char *>(
		mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	madvise(fresh, size, MADV_NOHUGEPAGE);
	run(touch_pages);
}

static void allocate_every_way()
{
	for (auto deed :
	     { use_malloc, use_realloc, use_free, use_calloc, use_free, use_posix_memalign,
	       use_free, use_aligned_alloc, use_free, use_new, use_delete, use_new_array,
	       use_delete_array, use_new_nothrow, use_delete, use_new_aligned, use_delete_aligned })
		deed();
}

static void lock_every_way()
{
	use_mutex();
	use_condition();
	pthread_mutex_unlock(&mutex);
	use_read_lock();
	pthread_rwlock_unlock(&rwlock);
	use_write_lock();
	pthread_rwlock_unlock(&rwlock);
	sem_post(&semaphore);
	use_semaphore();
	sem_post(&hold_lock); /* the holder preempts us and takes the mutex */
	use_contended_mutex();
	pthread_mutex_unlock(&mutex);
}

static void *lock_holder(void *)
{
	set_priority(60);
	while (sem_wait(&hold_lock) == 0) {
		pthread_mutex_lock(&mutex);
		sleep_for(50 * MS);
		pthread_mutex_unlock(&mutex);
	}
	return nullptr;
}

static void locks()
{
	sem_init(&semaphore, 0, 0);
	sem_init(&hold_lock, 0, 0);
	pin_to_one_core();
	set_priority(50);
	start_thread("holder", lock_holder, nullptr);
	sleep_for(20 * MS);
	run(lock_every_way);
}

static void *churn(void *)
{
	while (!stop) {
		void *memory = malloc(64);

		KEEP(memory);
		free(memory);
	}
	return nullptr;
}

static void *update_map(void *)
{
	bpf_attr creation = {}, update = {};
	static char value[16384];
	uint32_t key = 0;

	set_priority(0);
	creation.map_type = BPF_MAP_TYPE_ARRAY;
	creation.key_size = sizeof(key);
	creation.value_size = sizeof(value);
	creation.max_entries = 1;
	update.map_fd = syscall(SYS_bpf, BPF_MAP_CREATE, &creation, sizeof(creation));
	update.key = reinterpret_cast<uintptr_t>(&key);
	update.value = reinterpret_cast<uintptr_t>(value);
	while (!stop)
		CHECK(syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, &update, sizeof(update)) == 0);
	return nullptr;
}

/* Each call takes the core from a thread that is likely to be using a BPF map. */
static void faults_beside_map()
{
	pin_to_one_core();
	set_priority(50);
	pthread_t neighbour = start_thread("map-user", update_map, nullptr);

	faults();
	stop = true;
	join_thread(neighbour);
}

static void allocate_once()
{
	use_malloc();
	use_free();
}

static void *late_comer(void *)
{
	run(allocate_once, 100);
	return nullptr;
}

/* One thread allocates all the time, and a new thread takes up the callback. */
static void busy_neighbour()
{
	pthread_t neighbour = start_thread("churn", churn, nullptr);

	run(allocate_once, 500);
	join_thread(start_thread("late-comer", late_comer, nullptr));
	stop = true;
	join_thread(neighbour);
}

static void filter()
{
	heavy_filter();
	light_filter();
}

int main(int argc, char **argv)
{
	static const scenario scenarios[] = {
		{ "faults", faults },
		{ "faults-beside-map", faults_beside_map },
		{ "alloc", [] { run(allocate_every_way); } },
		{ "locks", locks },
		{ "busy-neighbour", busy_neighbour },
		{ "filter", [] { run(filter, 50); } },
	};

	return run_rounds(FIND_SCENARIO(scenarios, argv[argc - 1]));
}
