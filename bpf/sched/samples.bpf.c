/* Where the CPU time goes. This may interrupt our other programs, so it changes no frame. */
#include "calls/calls.h"
#include "graphs/graphs.h"
#include "sched/activity.h"
#include "sched/log.h"
#include "stacks/stacks.h"

#define LONG_CALL_NS 10000000

SEC("perf_event")
int on_sample(void *context)
{
	struct thread *thread = traced_thread(current_tid());
	struct measure measure = { .counted = true };
	struct tally_key key = { .type = TALLY_SAMPLE };
	struct pt_regs *regs;
	struct frame *frame;
	__u64 now, elapsed;
	bool slow;
	__u32 bank;
	int index;

	if (may_be_traced(bpf_get_current_task_btf()))
		activity_sample();
	if (thread)
		thread->took_sample = true;
	log_sample(context, thread);
	if (settings.graphs && control.enabled && !(thread && thread->depth)) {
		graph_sample(this_cpu());
		sample_feeder(this_cpu());
	}
	if (!thread || !thread->depth || in_probe_step())
		return 0;
	regs = user_registers();
	if (sampled_in_probe_trap(context, regs))
		return 0;
	index = find_frame(thread, REGISTER_SP(regs));
	frame = &AT(thread->frames, index);
	if (index < 0 || frame->flags & FRAME_SKIPPED)
		return 0;
	now = bpf_ktime_get_ns();
	elapsed = now - thread->call_start;
	slow = elapsed > (thread->pace.deadline ? thread->pace.deadline * 3 / 4 : LONG_CALL_NS);
	key.node = frame->node;
	if (slow || settings.full_samples)
		key.stack = take_stack(thread, STACK_OF_SAMPLE);
	if (key.stack)
		thread->worst[PART_CPU] = (struct episode){
			.start = now, .ns = 1, .stack = key.stack, .part = PART_CPU
		};
	log_sample_stack(key.stack);
	if (settings.graphs)
		graph_sample(this_cpu());
	log_event(thread, EVENT_SAMPLE, now, REGISTER_IP(regs), key.stack, 0);
	bank = begin_writing();
	if (settings.full_samples && add_to_tally(&key, &measure, bank))
		count_loss(LOST_SAMPLES);
	/* A stage has no deadline to set its slow calls apart. */
	if (!slow || frame->flags & FRAME_OF_PIPELINE) {
		key = (struct tally_key){ .type = TALLY_LEAF,
					  .node = frame->node,
					  .what = thread->pid };
		key.value = REGISTER_IP(regs);
		add_to_tally(&key, &measure, bank);
	}
	end_writing();
	return 0;
}
