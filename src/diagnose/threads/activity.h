/* What a thread's activity says of it, and of its place beside the streams of its process. */
#ifndef DIAGNOSE_THREADS_ACTIVITY_H
#define DIAGNOSE_THREADS_ACTIVITY_H

#include "diagnose/families.h"
#include "diagnose/samples.h"

/* The root that the thread ran last, or NULL. */
const struct node *root_of_thread(const struct inquiry *inquiry, int tid);
/* The same, but only if its calls were judged against a deadline. */
const struct node *stream_of_thread(const struct inquiry *inquiry, int tid);
/* Whether the thread's process has a stream on another thread. */
bool is_beside_stream(const struct inquiry *inquiry, const struct thread_activity *thread);

bool has_trusted_clock(const struct node *stream);
bool keeps_rhythm(const struct thread_activity *thread);
/* The thread that began most of its rounds, or 0. */
int usual_waker(const struct thread_activity *thread);

struct thread_info thread_of_activity(const struct thread_activity *thread);
/* The thread, and the module and function that it was sampled in most. */
void blame_activity(struct problem *problem, const struct thread_activity *thread);

#endif
