#include "model/activity.h"

void thread_activity_free(struct thread_activity *thread)
{
	VEC_FREE(&thread->samples);
	VEC_FREE(&thread->stalls);
	VEC_FREE(&thread->stall_chain);
}
