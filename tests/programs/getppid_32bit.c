/* A 32-bit x86 program that needs no C library. It calls getppid 20 times, and exits. */
void _start(void);

static void call(int number)
{
	__asm__ volatile("int $0x80" : "+a"(number) : "b"(0));
}

void _start(void)
{
	for (int i = 0; i < 20; i++)
		call(64);
	call(1);
}
