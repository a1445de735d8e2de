/* Forks, loads the plug-in that its argument names, and calls it 10,000 times back to back. */
#include "harness.h"

#include <dlfcn.h>
#include <sys/wait.h>

#ifndef PLUGIN
#define PLUGIN argv[argc - 1]
#endif

int main(__attribute__((unused)) int argc, __attribute__((unused)) char **argv)
{
	pid_t child = fork();
	void (*process)(void);
	void *plugin;
	int status;

	CHECK(child >= 0);
	if (child)
		return waitpid(child, &status, 0) != child || status != 0;
	plugin = dlopen(PLUGIN, RTLD_NOW);
	CHECK(plugin != NULL);
	process = (void (*)(void))dlsym(plugin, "process");
#pragma GCC unroll 1 /* one call site, so one stack */
	for (int i = 0; i < 10000; i++)
		process();
	return 0;
}
