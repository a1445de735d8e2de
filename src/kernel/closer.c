#include "kernel/closer.h"

#include "base/thread.h"

#include <unistd.h>

#define MOST_WORKERS 64

void closer_init(struct closer *closer)
{
	*closer = (struct closer){ .lock = PTHREAD_MUTEX_INITIALIZER,
				   .idle = PTHREAD_COND_INITIALIZER };
}

/* Called with the lock held. */
static void empty_queue(struct closer *closer)
{
	while (closer->queue.count) {
		int link = closer->queue.items[--closer->queue.count];

		pthread_mutex_unlock(&closer->lock);
		close(link);
		pthread_mutex_lock(&closer->lock);
	}
}

static void *work(void *argument)
{
	struct closer *closer = argument;

	pthread_mutex_lock(&closer->lock);
	empty_queue(closer);
	closer->workers--;
	pthread_cond_broadcast(&closer->idle);
	pthread_mutex_unlock(&closer->lock);
	return NULL;
}

void closer_add(struct closer *closer, int link)
{
	pthread_t worker;
	int *slot;

	pthread_mutex_lock(&closer->lock);
	slot = VEC_ADD(&closer->queue);
	if (slot)
		*slot = link;
	else
		close(link);
	if (closer->workers < MOST_WORKERS && !start_quiet_thread(&worker, work, closer)) {
		pthread_detach(worker);
		closer->workers++;
	}
	pthread_mutex_unlock(&closer->lock);
}

bool closer_is_busy(struct closer *closer)
{
	bool busy;

	pthread_mutex_lock(&closer->lock);
	busy = closer->workers || closer->queue.count;
	pthread_mutex_unlock(&closer->lock);
	return busy;
}

void closer_finish(struct closer *closer)
{
	pthread_mutex_lock(&closer->lock);
	empty_queue(closer);
	while (closer->workers)
		pthread_cond_wait(&closer->idle, &closer->lock);
	VEC_FREE(&closer->queue);
	pthread_mutex_unlock(&closer->lock);
}
