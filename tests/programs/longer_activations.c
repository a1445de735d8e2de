/* Preloaded into PipeWire's daemon, it gives the activation records a size that no version has. */
#include <sys/syscall.h>
#include <unistd.h>

#define ACTIVATION_BYTES 2312

int ftruncate64(int fd, off64_t length)
{
	return (int)syscall(SYS_ftruncate, fd, length == ACTIVATION_BYTES ? length + 64 : length);
}
