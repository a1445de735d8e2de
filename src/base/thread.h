#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>

#define CATCHER_NAME "cbt-catcher" /* our process that holds a launched thread */

/* Starts a thread that takes none of the caller's signals. Returns an errno. */
int start_quiet_thread(pthread_t *thread, void *(*run)(void *), void *argument);

#endif
