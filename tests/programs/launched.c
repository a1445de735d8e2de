/*
 * A program for the tests of the command line. It takes steps from its arguments, in order:
 *   call N     call process() N times, back to back
 *   tick N     the same, a millisecond apart
 *   plug LIB N dlopen LIB and call its plugin_process() N times
 *   map N      map code N times on each of four threads
 *   remap N    call map_code() N times, five milliseconds apart
 *   fork       go on in a child, and wait for it
 *   say TEXT   print a line, leaving any flush to stdio
 *   wait       read a byte
 *   serve N    tick N times for each go, as harness.h has it
 */
#include "harness.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

PROBED void process(void)
{
	BARRIER();
}

PROBED void never_called(void)
{
	getpid();
}

static void repeat(void (*function)(void), const char *count, int64_t pause)
{
	for (long left = strtol(count, NULL, 10); left > 0; left--) {
		function();
		if (pause)
			sleep_for(pause);
	}
}

static void call_plugin(const char *path, const char *count)
{
	void *library = dlopen(path, RTLD_NOW);

	CHECK(library);
	repeat((void (*)(void))dlsym(library, "plugin_process"), count, 0);
}

PROBED void map_code(void)
{
	int file = open("/proc/thread-self/exe", O_RDONLY);
	void *code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);

	CHECK(code != MAP_FAILED);
	munmap(code, 1);
	close(file);
}

static void *keep_mapping(void *count)
{
	repeat(map_code, count, 0);
	return NULL;
}

static void map_on_threads(char *count)
{
	pthread_t threads[4];

	for (size_t i = 0; i < COUNT_OF(threads); i++)
		threads[i] = start_thread("mapper", keep_mapping, count);
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		join_thread(threads[i]);
}

static void go_on_in_child(void)
{
	pid_t child = fork();
	int status;

	if (child) {
		CHECK(waitpid(child, &status, 0) == child);
		exit(status != 0);
	}
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		const char *step = argv[i];
		char byte;

		if (!strcmp(step, "call")) {
			repeat(process, argv[++i], 0);
		} else if (!strcmp(step, "tick")) {
			repeat(process, argv[++i], MS);
		} else if (!strcmp(step, "plug")) {
			call_plugin(argv[i + 1], argv[i + 2]);
			i += 2;
		} else if (!strcmp(step, "map")) {
			map_on_threads(argv[++i]);
		} else if (!strcmp(step, "remap")) {
			repeat(map_code, argv[++i], 5 * MS);
		} else if (!strcmp(step, "fork")) {
			go_on_in_child();
		} else if (!strcmp(step, "say")) {
			puts(argv[++i]);
		} else if (!strcmp(step, "wait")) {
			CHECK(read(STDIN_FILENO, &byte, 1) == 1);
		} else {
			CHECK(!strcmp(step, "serve"));
			for (wait_for_go();; done())
				repeat(process, argv[i + 1], MS);
		}
	}
	return 0;
}
