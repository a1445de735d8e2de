/* Each PipeWire node maps the activation record of its driver, which has the graph's clock. */
#include "clocks/readers.h"

#include "base/clock.h"

#include <string.h>

#define CYCLE_START 632
#define RATE_NUMERATOR 640
#define RATE 644
#define QUANTUM 656

/* Only a running driver's record has a recent cycle. */
#define RECENT_NS (2 * SECOND)

static bool read_activation(const struct object *object, struct clock *clock)
{
	uint64_t quantum = OBJECT_U64(object, QUANTUM);

	clock->size_address = object->address + QUANTUM;
	clock->size = (uint32_t)quantum;
	clock->resumes_by_wake = true;
	return OBJECT_U32(object, RATE_NUMERATOR) == 1 &&
	       object->read_at - OBJECT_U64(object, CYCLE_START) + RECENT_NS < 2 * RECENT_NS &&
	       clock_set_times(clock, frames_to_ns(quantum, OBJECT_U32(object, RATE)), 0);
}

/* Its other loops answer messages. Older versions give the data thread no name. */
static bool is_data_thread(const struct process *process, const struct process_thread *thread)
{
	return thread->tid != process->pid &&
	       (thread->priority || strstr(thread->comm, "data-loop") ||
		!strcmp(thread->comm, process->comm));
}

const struct clock_reader clock_of_pipewire = {
	.library = "libpipewire-0.",
	.shared_file = "/memfd:pipewire-memfd",
	.read = read_activation,
	.runs_on = is_data_thread,
};
