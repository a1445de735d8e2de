/* A 32-bit x86 program with no C library, which wakes every 20 ms for 20 s. See rig.h. */
enum {
	EXIT = 1,
	MMAP = 90,
	CLOCK_GETTIME = 265,
	CLOCK_NANOSLEEP = 267
};
enum {
	MONOTONIC = 1,
	ABSOLUTE = 1,
	PERIOD = 20000000,
	SECOND = 1000000000
};

static long call(long number, long first, long second, long third)
{
	__asm__ volatile("int $0x80"
			 : "+a"(number)
			 : "b"(first), "c"(second), "d"(third), "S"(0)
			 : "memory");
	return number;
}

void _start(void)
{
	static const long standard_input_shared[6] = { 0, 4096, 3, 1, 0, 0 };
	volatile long long *tally = (void *)call(MMAP, (long)standard_input_shared, 0, 0);
	long due[2] = { 0 }, now[2] = { 0 };

	call(CLOCK_GETTIME, MONOTONIC, (long)due, 0);
	for (; tally[0] < 1000; tally[0]++) {
		due[0] += (due[1] + PERIOD) / SECOND;
		due[1] = (due[1] + PERIOD) % SECOND;
		call(CLOCK_NANOSLEEP, MONOTONIC, ABSOLUTE, (long)due);
		call(CLOCK_GETTIME, MONOTONIC, (long)now, 0);
		tally[1] += (long long)(now[0] - due[0]) * SECOND + now[1] - due[1] > PERIOD;
	}
	call(EXIT, 0, 0, 0);
}
