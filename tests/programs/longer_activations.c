/* Preloaded into PipeWire's daemon, it gives the activation records a size that no version has. */
#include <sys/syscall.h>
#include <unistd.h>

#define ACTIVATION_BYTES 2312

int ftruncate64(int fd, off64_t size)
{
	return (int)syscall(SYS_ftruncate, fd, size == ACTIVATION_BYTES ? size + 64 : size);
}
