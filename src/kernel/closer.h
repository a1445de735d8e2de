/* Closing a link waits for the kernel for tens of milliseconds, so many are closed at once. */
#ifndef KERNEL_CLOSER_H
#define KERNEL_CLOSER_H

#include "base/vec.h"

#include <pthread.h>

struct closer {
	pthread_mutex_t lock;
	pthread_cond_t idle;
	VEC(int) queue;
	unsigned workers;
};

void closer_init(struct closer *closer);
void closer_add(struct closer *closer, int link);
bool closer_is_busy(struct closer *closer);
/* Waits for the last link. */
void closer_finish(struct closer *closer);

#endif
