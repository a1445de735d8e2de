#include "kernel/control.h"

#include "base/clock.h"
#include "kernel/kernel.h"
#include "process/syscalls.h"

#include <string.h>

void kernel_measure(struct kernel *kernel, bool on)
{
	struct control *control = &kernel->shared->control;

	if (on) {
		INCREASE(control->session, 1);
		STORE(control->enabled_at, now_ns());
	}
	STORE(control->enabled, on);
}

bool kernel_is_measuring(const struct kernel *kernel)
{
	return kernel->shared->control.enabled;
}

void kernel_set_callback(struct kernel *kernel, int callback, const struct callback_setup *setup)
{
	kernel->shared->control.callbacks[callback] = *setup;
}

void kernel_time_syscall(struct kernel *kernel, const char *name, int callback)
{
	for (unsigned at = 0; at < 2 * SYSCALL_NUMBERS; at++) {
		const char *known = syscall_name(at % SYSCALL_NUMBERS, at >= SYSCALL_NUMBERS);

		if (known && strcmp(known, name) == 0)
			STORE(kernel->shared->control.syscall_callbacks[at], callback + 1);
	}
}

void kernel_set_callback_flag(struct kernel *kernel, int callback, enum callback_flag flag, bool on)
{
	__u32 *flags = &kernel->shared->control.callbacks[callback].flags;

	STORE(*flags, on ? *flags | flag : *flags & ~flag);
}

uint8_t kernel_add_scheme(struct kernel *kernel, const struct scheme *scheme)
{
	static const struct scheme unused;

	for (uint8_t i = 0; i < MAX_SCHEMES; i++) {
		struct scheme *slot = &kernel->shared->control.schemes[i];

		if (!memcmp(slot, &unused, sizeof(*slot)))
			*slot = *scheme;
		if (!memcmp(slot, scheme, sizeof(*slot)))
			return i + 1;
	}
	return 0;
}

/* The period last: it is what puts a stream's pace in force. */
static void store_pace(struct pace *shared, struct pace pace)
{
	STORE(shared->deadline, pace.deadline);
	STORE(shared->period, pace.period);
}

void kernel_set_node_pace(struct kernel *kernel, uint32_t node, struct pace pace,
			  bool keeps_streams)
{
	store_pace(&kernel->shared->nodes.entries[node].pace, pace);
	STORE(kernel->shared->nodes.entries[node].infers_period, keeps_streams);
}

void kernel_bequeath_pace(struct kernel *kernel, uint32_t node, uint32_t pid, struct pace pace)
{
	store_pace(&kernel->shared->nodes.entries[node].inherited, pace);
	STORE(kernel->shared->nodes.entries[node].heir, pid);
}

void kernel_set_stream_pace(struct kernel *kernel, uint32_t stream, struct pace pace,
			    const struct stream_clock *clock)
{
	struct stream *shared = &kernel->shared->streams.entries[stream];

	/* A call that ends between the two is judged by the longer period. */
	if (pace.period < shared->pace.period)
		shared->clock = *clock;
	store_pace(&shared->pace, pace);
	shared->clock = *clock;
}

static void rank_afresh(struct ranking *ranking, uint32_t size)
{
	STORE(ranking->used, 0);
	STORE(ranking->lowest, 0);
	STORE(ranking->size, size);
	STORE(ranking->floor, 0);
}

void kernel_rank_late_calls(struct kernel *kernel, uint32_t count)
{
	rank_afresh(&kernel->shared->rankings.late, count);
	rank_afresh(&kernel->shared->rankings.gaps, count);
}

void kernel_rank_slow_calls(struct kernel *kernel, uint32_t count)
{
	rank_afresh(&kernel->shared->rankings.slow, count);
	rank_afresh(&kernel->shared->rankings.stretches, count);
}
