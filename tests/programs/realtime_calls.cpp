/*
 * Makes each call once, in a function of its own named case_NAME, and says NAME on standard error
 * first. Syscalls get a descriptor or a path that does not exist, so they change nothing.
 */
#include <atomic>
#include <condition_variable>
#include <fstream>
#include <iostream>
#include <memory>
#include <mutex>
#include <sstream>
#include <thread>
#include <vector>

#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <math.h>
#include <netdb.h>
#include <poll.h>
#include <semaphore.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef WITH_RTSAN
#define REALTIME [[clang::nonblocking]]
#else
#define REALTIME
#endif

struct call {
	const char *name;
	void (*before)(), (*run)(), (*after)();
};

static std::vector<call> calls;

/* The barrier keeps the call from becoming a jump. */
#define AROUND(name, before, statement, after)                                                     \
	extern "C" __attribute__((noinline)) void case_##name() noexcept REALTIME                  \
	{                                                                                          \
		statement;                                                                         \
		asm volatile("" : : "i"(__COUNTER__) : "memory");                                  \
	}                                                                                          \
	static bool added_##name =                                                                 \
		(calls.push_back({ #name, [] { before; }, case_##name, [] { after; } }), true);
#define AFTER(name, before, statement) AROUND(name, before, statement, )
#define CASE(name, statement) AROUND(name, , statement, )
#define CALL(function, ...) AROUND(function, , result = (long)function(__VA_ARGS__), )
#define ON_FILE(function, ...)                                                                     \
	AFTER(function, file = fopen("/dev/null", "r+"), function(__VA_ARGS__))

#define NOWHERE "/nonexistent/file"

/* NOLINTBEGIN: these calls are meant to be wrong */
volatile long result;
void *block, *null;
FILE *file;
char text[256];
char *text_pointer = text;
size_t size = 8;
int pair[2];
time_t now;
tm date;
fpos_t position;
fpos64_t position64;
iovec piece = { text, 1 };
timespec instant;
timeval moment;
itimerspec timer;
cpu_set_t cpus;
epoll_event event;
msghdr message;
mmsghdr messages;
socklen_t length;
sockaddr_in address = { .sin_family = AF_INET };
addrinfo numeric = { .ai_flags = AI_NUMERICHOST }, *addresses;
pthread_t thread;
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
pthread_spinlock_t spin;
sem_t semaphore;
std::condition_variable variable;
std::ostringstream string_stream(std::string(100, ' '));
std::istringstream numbers("1 2");
std::ofstream file_stream;
std::atomic<std::shared_ptr<int>> shared;

static void *nothing(void *)
{
	return nullptr;
}

static void *signal_condition(void *)
{
	pthread_mutex_lock(&mutex);
	pthread_cond_signal(&condition);
	pthread_mutex_unlock(&mutex);
	return nullptr;
}

static void lock()
{
	pthread_mutex_lock(&mutex);
}

static void unlock()
{
	pthread_mutex_unlock(&mutex);
}

static void reap()
{
	if (!result)
		_exit(0);
	wait(nullptr);
}

extern "C" int __fprintf_chk(FILE *, int, const char *, ...);
extern "C" int __printf_chk(int, const char *, ...);
extern "C" size_t __fread_chk(void *, size_t, size_t, size_t, FILE *);

int main()
{
	for (const call &call : calls) {
		call.before();
		fprintf(stderr, "case %s\n", call.name);
		call.run();
		call.after();
	}
}

/* clang-format off */
CALL(malloc, 8) CALL(calloc, 1, 8) CALL(valloc, 8) CALL(pvalloc, 8) CALL(memalign, 64, 64)
CALL(aligned_alloc, 64, 64) CALL(posix_memalign, &block, 64, 64) CALL(malloc_trim, 0)
AFTER(realloc, block = malloc(8), block = realloc(block, 1 << 20))
AFTER(free, block = malloc(8), free(block))
CASE(new, block = new int) AFTER(delete, block = new int, delete (int *)block)
CALL(strdup, text)

CALL(mmap, 0, 0, 0, 0, -1, 0) CALL(mmap64, 0, 0, 0, 0, -1, 0) CALL(munmap, null, 0)
CALL(mremap, null, 0, 0, 0) CALL(madvise, null, 0, 0) CALL(mprotect, null, 0, 0)
CALL(posix_madvise, null, 0, POSIX_MADV_DONTNEED) CALL(msync, null, 0, 0)
CALL(mincore, null, 0, (unsigned char *)text) CALL(memfd_create, "x", ~0U)
CALL(shm_open, "/no/such", O_RDONLY, 0) CALL(shm_unlink, "/no/such")
CALL(process_vm_readv, 0, &piece, 0, &piece, 0, 0)
CALL(process_vm_writev, 0, &piece, 0, &piece, 0, 0)

CALL(open, NOWHERE, O_RDONLY) CALL(open64, NOWHERE, O_RDONLY) CALL(openat, -1, NOWHERE, O_RDONLY)
CALL(openat64, -1, NOWHERE, O_RDONLY) CALL(creat, NOWHERE, 0) CALL(creat64, NOWHERE, 0)
CALL(close, -1) CALL(read, -1, text, 1) CALL(write, -1, text, 1) CALL(readv, -1, &piece, 1)
CALL(writev, -1, &piece, 1) CALL(pread, -1, text, 1, 0) CALL(pread64, -1, text, 1, 0)
CALL(pwrite, -1, text, 1, 0) CALL(pwrite64, -1, text, 1, 0) CALL(preadv, -1, &piece, 1, 0)
CALL(preadv64, -1, &piece, 1, 0) CALL(pwritev, -1, &piece, 1, 0) CALL(pwritev64, -1, &piece, 1, 0)
CALL(lseek, -1, 0, 0) CALL(lseek64, -1, 0, 0) CALL(dup, -1) CALL(dup2, -1, -1)
CALL(fcntl, -1, F_GETFD) CALL(fcntl64, -1, F_GETFD) CALL(ioctl, -1, FIONREAD, pair)
CALL(truncate, NOWHERE, 0) CALL(truncate64, NOWHERE, 0) CALL(ftruncate, -1, 0)
CALL(ftruncate64, -1, 0) CALL(chdir, NOWHERE) CALL(fchdir, -1) CALL(chmod, NOWHERE, 0)
CALL(fchmod, -1, 0) CALL(mkdir, NOWHERE, 0) CALL(rmdir, NOWHERE) CALL(umask, 022)
CALL(unlink, NOWHERE) CALL(unlinkat, -1, NOWHERE, 0) CALL(symlink, NOWHERE, NOWHERE)
CALL(symlinkat, NOWHERE, -1, NOWHERE) CALL(readlink, NOWHERE, text, 1)
CALL(readlinkat, -1, NOWHERE, text, 1) CALL(mkfifo, NOWHERE, 0) CALL(pipe, pair)
CALL(pipe2, pair, 0)

CALL(fopen, "/dev/null", "r") CALL(fopen64, "/dev/null", "r") CALL(fdopen, pair[0], "r")
CALL(fmemopen, text, 8, "r") CALL(fopencookie, null, "r", {})
CALL(open_memstream, &text_pointer, &size)
ON_FILE(freopen, "/dev/null", "r", file) ON_FILE(freopen64, "/dev/null", "r", file)
ON_FILE(fclose, file) ON_FILE(fflush, file) ON_FILE(fread, text, 1, 1, file)
ON_FILE(fwrite, text, 1, 1, file) ON_FILE(fputs, "x", file) CALL(puts, "x")
ON_FILE(setbuf, file, nullptr) ON_FILE(setbuffer, file, nullptr, 0) ON_FILE(setlinebuf, file)
ON_FILE(setvbuf, file, nullptr, _IONBF, 0) ON_FILE(rewind, file) ON_FILE(fseek, file, 0, SEEK_SET)
ON_FILE(fseeko, file, 0, SEEK_SET) ON_FILE(fseeko64, file, 0, SEEK_SET) ON_FILE(ftell, file)
ON_FILE(ftello, file) ON_FILE(ftello64, file) ON_FILE(fgetpos, file, &position)
ON_FILE(fgetpos64, file, &position64) ON_FILE(fsetpos, file, &position)
ON_FILE(fsetpos64, file, &position64)
CALL(printf, "%d", 1) CALL(__printf_chk, 1, "%d", 1) CALL(fprintf, stdout, "%d", 1)
CALL(__fprintf_chk, stdout, 1, "%d", 1) CALL(fputc, 'x', stdout) CALL(fgets, text, 8, file)
CALL(__fread_chk, text, 8, 1, 1, file) CALL(fscanf, file, "%d", pair)
CASE(cout_text, std::cout << "text") CASE(cout_number, std::cout << 1.5)
CASE(cout_flush, std::cout.flush()) CASE(cerr, std::cerr << "text")
CASE(ostringstream, string_stream << 1) CASE(istringstream, numbers >> pair[0])
AFTER(ofstream, file_stream.open("/dev/null"), file_stream << 1)

AROUND(pthread_mutex_lock, , pthread_mutex_lock(&mutex), unlock())
AFTER(pthread_mutex_unlock, lock(), pthread_mutex_unlock(&mutex))
AROUND(pthread_rwlock_rdlock, , pthread_rwlock_rdlock(&rwlock), pthread_rwlock_unlock(&rwlock))
CALL(pthread_rwlock_wrlock, &rwlock) CALL(pthread_rwlock_unlock, &rwlock)
AFTER(pthread_spin_lock, pthread_spin_init(&spin, 0), pthread_spin_lock(&spin))
CALL(pthread_cond_init, &condition, nullptr) CALL(pthread_cond_signal, &condition)
CALL(pthread_cond_broadcast, &condition)
AROUND(pthread_cond_timedwait, lock(), pthread_cond_timedwait(&condition, &mutex, &instant),
       unlock())
AROUND(pthread_cond_wait, lock(); pthread_create(&thread, nullptr, signal_condition, nullptr),
       pthread_cond_wait(&condition, &mutex), unlock(); pthread_join(thread, nullptr))
CALL(pthread_cond_destroy, &condition) CASE(notify_one, variable.notify_one())
CALL(pthread_create, &thread, nullptr, nothing, nullptr)
AFTER(pthread_join, usleep(50000), pthread_join(thread, nullptr))
AFTER(sem_post, sem_init(&semaphore, 0, 0), sem_post(&semaphore)) CALL(sem_wait, &semaphore)
CASE(static_local, static long first = result; result = first)

CALL(sleep, 0) CALL(usleep, 1) CALL(nanosleep, &instant, nullptr) CALL(sched_yield)
CALL(sched_getaffinity, 0, sizeof(cpus), &cpus) CALL(sched_setaffinity, 0, sizeof(cpus), &cpus)
AROUND(fork, fflush(stdout), result = fork(), reap())
CALL(execve, NOWHERE, environ, environ) CALL(syscall, SYS_getppid)

CALL(socket, -1, 0, 0) CALL(socketpair, -1, 0, 0, pair) CALL(bind, -1, nullptr, 0)
CALL(listen, -1, 0) CALL(accept, -1, nullptr, nullptr) CALL(accept4, -1, nullptr, nullptr, 0)
CALL(connect, -1, nullptr, 0) CALL(shutdown, -1, 0) CALL(send, -1, text, 1, 0)
CALL(sendto, -1, text, 1, 0, nullptr, 0) CALL(sendmsg, -1, &message, 0)
CALL(sendmmsg, -1, &messages, 1, 0) CALL(recv, -1, text, 1, 0)
CALL(recvfrom, -1, text, 1, 0, nullptr, nullptr) CALL(recvmsg, -1, &message, 0)
CALL(recvmmsg, -1, &messages, 1, 0, nullptr) CALL(getsockname, -1, (sockaddr *)text, &length)
CALL(getpeername, -1, (sockaddr *)text, &length) CALL(getsockopt, -1, 0, 0, text, &length)
CALL(setsockopt, -1, 0, 0, text, 0) CALL(getaddrinfo, "not a number", nullptr, &numeric, &addresses)
CALL(getnameinfo, (sockaddr *)&address, sizeof(address), text, 64, nullptr, 0, NI_NUMERICHOST)

CALL(poll, nullptr, 0, 0) CALL(ppoll, nullptr, 0, &instant, nullptr)
CALL(select, 0, nullptr, nullptr, nullptr, &moment)
CALL(pselect, 0, nullptr, nullptr, nullptr, &instant, nullptr) CALL(epoll_create, 1)
CALL(epoll_create1, 0) CALL(epoll_ctl, -1, 0, -1, &event) CALL(epoll_wait, -1, &event, 1, 0)
CALL(epoll_pwait, -1, &event, 1, 0, nullptr) CALL(eventfd, 0, 0) CALL(inotify_init)
CALL(inotify_init1, 0) CALL(inotify_add_watch, -1, NOWHERE, 0) CALL(inotify_rm_watch, -1, 0)
CALL(timerfd_create, -1, 0) CALL(timerfd_settime, -1, 0, &timer, nullptr)
CALL(timerfd_gettime, -1, &timer)

CALL(rand) CALL(random) AFTER(localtime_r, localtime_r(&now, &date), localtime_r(&now, &date))
CALL(gmtime_r, &now, &date) CALL(setlocale, LC_ALL, nullptr) CALL(dlsym, RTLD_DEFAULT, "sin")

AROUND(pthread_mutex_trylock, , pthread_mutex_trylock(&mutex), unlock())
CASE(free_null, free(null)) CASE(delete_null, operator delete(null))
CALL(snprintf, text, sizeof(text), "%d %f %s", 1, 1.5, "x")
CALL(clock_gettime, CLOCK_MONOTONIC, &instant) CASE(lazy_binding, result = cbrt(result))
CASE(atomic_shared_ptr, result = !shared.load())
/* NOLINTEND */
