/*
 * A sound card's stream, as it stands at each of its owner's ioctls. ALSA's tracepoints are seldom
 * built in, and many kernels refuse fentry; but no program gets out of an xrun without an ioctl.
 */
#include "streams/streams.h"

#include "sched/log.h"

/* In the pages of status and control, which are ALSA's public interface. */
#define STATE 0
#define HARDWARE_POINTER 8
#define APPLICATION_POINTER 0

#define PCM_NAME ('p' | 'c' << 8 | 'm' << 16 | 'C' << 24)

/* What was last sent of a stream. */
struct pcm_sighting {
	__u64 period, cpu_ns;
	__u32 state, is_dry, tid;
};

MAP(pcm_sightings, LRU_HASH, __u64, struct pcm_sighting, MAX_PCMS, 0);

static __always_inline __u64 word_at(__u64 address, __u32 offset)
{
	__u64 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), (void *)address + offset);
	return word;
}

/* The frames that the card can still play, or record, without the program. */
static __always_inline __s64 frames_left(const struct pcm_facts *pcm, __u64 runtime)
{
	const struct pcm_layout *layout = &stream_watch.layout;
	__s64 lead = pcm->position - word_at(word_at(runtime, layout->status), HARDWARE_POINTER);
	__u64 boundary = word_at(runtime, layout->boundary);
	__s64 half = boundary / 2;

	if (lead > half)
		lead -= boundary;
	else if (lead < -half)
		lead += boundary;
	return pcm->records ? lead + pcm->buffer : lead;
}

/* False if FILE is no stream of a card. */
static __always_inline bool read_pcm(struct file *file, struct pcm_facts *pcm)
{
	const struct pcm_layout *layout = &stream_watch.layout;
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	long length;
	__u64 runtime;

	if ((BPF_CORE_READ(inode, i_mode) & S_IFMT) != S_IFCHR ||
	    BPF_CORE_READ(inode, i_rdev) >> 20 != ALSA_MAJOR)
		return false;
	length = bpf_probe_read_kernel_str(pcm->node, sizeof(pcm->node),
					   BPF_CORE_READ(file, f_path.dentry, d_name.name));
	if (*(__u32 *)pcm->node != PCM_NAME)
		return false;
	pcm->records = AT(pcm->node, length - 2) == 'c';
	pcm->id = word_at((__u64)BPF_CORE_READ(file, private_data), layout->substream);
	pcm->subdevice = word_at(pcm->id, layout->number);
	runtime = word_at(pcm->id, layout->runtime);
	pcm->state = word_at(word_at(runtime, layout->status), STATE);
	pcm->position = word_at(word_at(runtime, layout->control), APPLICATION_POINTER);
	pcm->rate = word_at(runtime, layout->rate);
	pcm->period = word_at(runtime, layout->period);
	pcm->buffer = word_at(runtime, layout->buffer);
	pcm->left = frames_left(pcm, runtime);
	return runtime;
}

GLOBAL int look_at_pcm(__u32 descriptor)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pcm_sighting seen, *last;
	struct pcm_facts pcm = { 0 };
	struct pcm_record *record;
	struct feeder *feeder;
	__u64 now, id;
	bool has_moved;

	if (!read_pcm(file_of(descriptor), &pcm))
		return 0;
	id = pcm.id;
	last = bpf_map_lookup_elem(&pcm_sightings, &id);
	seen = (struct pcm_sighting){ pcm.position / (pcm.period ?: 1), task->se.sum_exec_runtime,
				      pcm.state, pcm.left < 0, task->pid };
	has_moved = !last || last->period != seen.period;
	if (last && !has_moved && last->state == seen.state && last->is_dry == seen.is_dry)
		return 0;
	now = bpf_ktime_get_ns();
	feeder = note_feeder(task->tgid, now);
	if (pcm.state != PCM_RUNNING)
		feeder->due = 0;
	else if (has_moved && pcm.rate)
		feeder->due = now + 1500000000ULL * pcm.period / pcm.rate;
	record = RESERVE(pcm);
	if (!record) {
		count_loss(LOST_GRAPH_EVENTS);
		return 0;
	}
	record->pcm = pcm;
	record->cpu_ns = last && last->tid == seen.tid ? seen.cpu_ns - last->cpu_ns : 0;
	record->thread = task->pid;
	identify(&record->who, task);
	bpf_map_update_elem(&pcm_sightings, &id, &seen, BPF_ANY);
	submit(&record->header,
	       pcm.state == PCM_PREPARED && log_turns_fast(now) ? AT_ONCE : WHEN_CONVENIENT);
	return 0;
}
