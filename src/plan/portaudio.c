/* PortAudio keeps a list of its open streams, each of which starts with a magic number. */
#include "plan/presets.h"

#include "plan/functions.h"

#define STREAM_MAGIC 0x18273645
#define MAX_STREAMS 64

struct stream_head {
	uint64_t magic, next, interface, callback;
};

void portaudio_read_stream(struct plan *plan, struct process *process, uint64_t stream)
{
	struct stream_head head;

	for (int i = 0; i < MAX_STREAMS; i++, stream = head.next) {
		if (stream % 8 ||
		    process_read(process, stream, &head, sizeof(head)) != sizeof(head) ||
		    head.magic != STREAM_MAGIC)
			return;
		functions_add_found(plan, framework_of_preset("portaudio"),
				    function_in_memory(process, head.callback),
				    (struct callback){ 0 });
	}
}

static void visit(struct plan *plan, struct process *process, uint64_t address, uint64_t word)
{
	(void)address;
	if (word > UINT16_MAX && word >> 56 == 0 && !process_mapping_at(process, word))
		portaudio_read_stream(plan, process, word);
}

void portaudio_read_memory(struct plan *plan, struct process *process,
			   const struct mapping *mapping)
{
	const uint64_t key[] = { (uint64_t)process->pid, (uintptr_t)mapping->module };

	/* Once is enough: Pa_StartStream tells of later streams. */
	if (!table_find(&plan->state->scanned, key, sizeof(key)) &&
	    plan_allocated(plan, table_get(&plan->state->scanned, key, sizeof(key), 1)))
		presets_scan_data(plan, process, mapping, visit);
}
