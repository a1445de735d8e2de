/* A running trace: a session, and the event loop whose lock guards it. */
#include "base/clock.h"
#include "collect/build.h"
#include "process/find.h"
#include "session/doctor.h"
#include "session/event_loop.h"

#define PROGRESS_WAIT_NS (SECOND / 2)

struct cbt_trace {
	struct event_loop loop;
	_Atomic uint64_t elapsed_ns, calls, late, lost; /* the latest progress */
};

pid_t cbt_find_process(const char *pid_or_name, struct cbt_error *error)
{
	return process_find(pid_or_name, error);
}

bool cbt_doctor(FILE *out)
{
	return doctor_examine(out);
}

struct cbt_trace *cbt_trace_start(const struct cbt_options *options, pid_t pid, unsigned flags,
				  struct cbt_error *error)
{
	struct cbt_trace *trace = calloc(1, sizeof(*trace));
	struct session *session = trace ? session_open(options, pid, flags, error) : NULL;

	if (!trace)
		fail_memory(error);
	if (session && !session_start(session, error)) {
		if (!(flags & CBT_START_PAUSED))
			session_resume(session);
		if (!event_loop_start(&trace->loop, session, error))
			return trace;
	}
	if (session)
		session_free(session);
	free(trace);
	return NULL;
}

static struct session *lock(struct cbt_trace *trace)
{
	pthread_mutex_lock(&trace->loop.lock);
	return trace->loop.session;
}

static void unlock(struct cbt_trace *trace)
{
	pthread_mutex_unlock(&trace->loop.lock);
}

const char *cbt_trace_description(const struct cbt_trace *trace)
{
	return session_description(trace->loop.session);
}

int cbt_trace_exit_fd(const struct cbt_trace *trace)
{
	return session_exit_fd(trace->loop.session);
}

void cbt_trace_pause(struct cbt_trace *trace)
{
	session_pause(lock(trace));
	unlock(trace);
}

void cbt_trace_resume(struct cbt_trace *trace)
{
	session_resume(lock(trace));
	unlock(trace);
}

void cbt_trace_mark(struct cbt_trace *trace, const char *text)
{
	uint64_t now = now_ns();

	session_mark(lock(trace), now, text);
	unlock(trace);
}

/* It does not wait out long planning, so that its caller can go on answering signals. */
void cbt_trace_progress(struct cbt_trace *trace, struct cbt_progress *progress)
{
	uint64_t deadline = now_ns() + PROGRESS_WAIT_NS;
	const struct timespec until = { (time_t)(deadline / SECOND), (long)(deadline % SECOND) };

	if (pthread_mutex_clocklock(&trace->loop.lock, CLOCK_MONOTONIC, &until)) {
		*progress = (struct cbt_progress){ trace->elapsed_ns, trace->calls, trace->late,
						   trace->lost };
		return;
	}
	session_progress(trace->loop.session, progress);
	trace->elapsed_ns = progress->elapsed_ns;
	trace->calls = progress->calls;
	trace->late = progress->late;
	trace->lost = progress->lost;
	unlock(trace);
}

/* Only the copy is made under the lock: naming its stacks may read debug data for seconds. */
static struct cbt_snapshot *take_snapshot(struct cbt_trace *trace, bool is_window,
					  struct cbt_error *error)
{
	struct recording *recording = session_record(lock(trace), is_window);
	struct cbt_snapshot *snapshot = NULL;

	unlock(trace);
	if (recording)
		snapshot = build_snapshot(recording, error);
	else
		fail_memory(error);
	recording_free(recording);
	return snapshot;
}

struct cbt_snapshot *cbt_trace_snapshot(struct cbt_trace *trace, struct cbt_error *error)
{
	return take_snapshot(trace, false, error);
}

struct cbt_snapshot *cbt_trace_window(struct cbt_trace *trace, struct cbt_error *error)
{
	return take_snapshot(trace, true, error);
}

void cbt_trace_reset(struct cbt_trace *trace)
{
	session_reset(lock(trace));
	unlock(trace);
}

void cbt_trace_stop(struct cbt_trace *trace)
{
	session_hurry(trace->loop.session);
	cbt_trace_pause(trace);
	event_loop_stop(&trace->loop);
	session_stop(lock(trace));
	unlock(trace);
}

void cbt_trace_free(struct cbt_trace *trace)
{
	if (!trace)
		return;
	cbt_trace_stop(trace);
	session_free(trace->loop.session);
	free(trace);
}
