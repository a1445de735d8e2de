/* With -DHOST, a host of two such plug-ins that discovers both and runs only the first. */
#include <dlfcn.h>
#include <stdlib.h>

#ifdef HOST
int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		void *(*describe)(void) = (void *(*)(void))dlsym(library, "lv2_descriptor");
		void (*run)(void) = (void (*)(void))describe();

		if (i == 1)
			run();
	}
	return 0;
}
#else
static volatile int runs;

static void run(void)
{
	runs++;
#ifdef CRASHES
	__builtin_trap();
#endif
}

void *lv2_descriptor(void)
{
	return (void *)run;
}
#endif
