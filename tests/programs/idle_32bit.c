/* A 32-bit x86 program that needs no C library. It only waits. */
void process(void);
void _start(void);

__attribute__((noinline)) void process(void)
{
	int number = 29; /* pause */

	__asm__ volatile("int $0x80" : "+a"(number));
}

void _start(void)
{
	for (;;)
		process();
}
