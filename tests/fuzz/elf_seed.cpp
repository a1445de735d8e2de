// The source of seeds/elf: g++ -O2 -g -shared -fPIC -nostdlib -Wl,-z,noseparate-code
#include <sys/sdt.h>

void report(int);

static inline int mix(int a)
{
	report(a);
	return a * 3;
}

static __attribute__((noinline)) int choose(int kind, int value)
{
	STAP_PROBE2(seed, choose, kind, value);
	switch (kind) {
	case 0:
		return mix(value);
	case 1:
		return value + 7;
	case 2:
		return value * value;
	case 3:
		return value >> 2;
	case 4:
		return -value;
	default:
		throw kind;
	}
}

int process(int kind, int size)
{
	try {
		return choose(kind, *(volatile char *)__builtin_alloca(size) = 1) + 1;
	} catch (...) {
		return 0;
	}
}
