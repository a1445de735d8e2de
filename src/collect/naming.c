#include "collect/naming.h"

#include "binary/module.h"
#include "binary/symbolise.h"
#include "model/library_call.h"
#include "process/host.h"
#include "process/syscalls.h"
#include "process/threads.h"

#include <string.h>

#define MOST_INLINED 32
#define MOST_FRAMES 1024

void namer_free(struct namer *namer)
{
	table_free(&namer->stacks);
	table_free(&namer->modules);
}

void *namer_check(struct namer *namer, void *item)
{
	namer->snapshot->out_of_memory |= !item;
	return item;
}

static bool has_module(const struct cbt_snapshot *snapshot, const char *name)
{
	VEC_EACH(module, &snapshot->modules)
		if (module->name == name)
			return true;
	return false;
}

const char *name_module(struct namer *namer, struct module *module)
{
	struct cbt_snapshot *snapshot = namer->snapshot;
	uintptr_t key = (uintptr_t)module;
	struct module_info *info;
	const char **name;

	if (!module)
		return NULL;
	name = namer_check(namer, table_get(&namer->modules, &key, sizeof(key), sizeof(*name)));
	if (!name || *name)
		return name ? *name : NULL;
	*name = snapshot_text(snapshot, module_name(module));
	/* Plug-ins in different folders, or two builds of one, may share a file name. */
	for (int number = 2; *name && has_module(snapshot, *name); number++)
		*name = snapshot_text(snapshot,
				      long_text("%s#%d", module_name(module), number).text);
	info = NAMER_ADD(namer, &snapshot->modules);
	if (info)
		*info = (struct module_info){ *name, snapshot_text(snapshot, module_path(module)),
					      snapshot_text(snapshot, module_build_id(module)) };
	return *name;
}

bool namer_has_module(const struct namer *namer, const struct module *module)
{
	const uintptr_t key = (uintptr_t)module;

	return table_find(&namer->modules, &key, sizeof(key));
}

static size_t name_address(struct namer *namer, const struct code_address *code,
			   struct stack_frame *frames)
{
	struct source_frame sources[MOST_INLINED] = { 0 };
	size_t count = code->module ? module_symbolise(code->module, code->address, code->returned,
						       sources, MOST_INLINED)
				    : 1;

	for (size_t i = 0; i < count; i++)
		frames[i] = (struct stack_frame){
			.function = sources[i].function,
			.module = name_module(namer, code->module),
			.file = sources[i].file,
			.offset = sources[i].offset,
			.address = code->address,
			.line = sources[i].line,
			.inlined = sources[i].inlined,
			.returned = code->returned,
		};
	return count;
}

const struct stack *name_stack(struct namer *namer, const struct known_stack *stack)
{
	const struct raw_stack raw = stack->raw;
	struct stack_frame frames[MOST_FRAMES];
	const struct stack **named;
	size_t count = 0, done = 0;

	named = namer_check(
		namer, table_get(&namer->stacks, &stack->id, sizeof(stack->id), sizeof(void *)));
	if (!named || *named)
		return named ? *named : NULL;
	while (done < raw.count && count + MOST_INLINED <= MOST_FRAMES)
		count += name_address(namer, &raw.frames[done++], frames + count);
	*named = snapshot_stack(namer->snapshot, frames, count,
				done < raw.count || !stack->complete);
	return *named;
}

static const char *detail_name(uint16_t detail)
{
	static const char *const names[] = {
		[DETAIL_FILE] = "file",	      [DETAIL_DIRECTORY] = "directory",
		[DETAIL_PIPE] = "pipe",	      [DETAIL_SOCKET] = "socket",
		[DETAIL_TERMINAL] = "tty",    [DETAIL_SOUND] = "sound",
		[DETAIL_DEVICE] = "device",   [DETAIL_EVENTFD] = "eventfd",
		[DETAIL_TIMERFD] = "timerfd", [DETAIL_SIGNALFD] = "signalfd",
		[DETAIL_EPOLL] = "epoll",     [DETAIL_OTHER] = "other",
	};

	if (detail >= DETAIL_FUTEX)
		return futex_operation_name(detail - DETAIL_FUTEX);
	return detail < ARRAY_LENGTH(names) ? names[detail] : NULL;
}

void name_finding(struct namer *namer, const struct tally_key *key, const struct site_facts *site,
		  struct finding *finding)
{
	unsigned number = key->what & ~COMPAT_SYSCALL;
	struct long_text unknown = long_text("syscall_%u", number);
	const char *name = NULL;

	if (key->type == TALLY_SYSCALL) {
		finding->kind = FINDING_SYSCALL;
		name = syscall_name(number, key->what & COMPAT_SYSCALL);
		finding->detail = snapshot_text(namer->snapshot, detail_name(key->detail));
	} else if (key->type == TALLY_FAULT) {
		finding->kind = FINDING_FAULT;
		name = key->what ? "major" : "minor";
	} else if (site) {
		finding->kind = key->type == TALLY_ALLOC  ? FINDING_ALLOC
				: key->type == TALLY_LOCK ? FINDING_LOCK
				: site->forbidden	  ? FINDING_FORBIDDEN
							  : FINDING_LIBRARY;
		name = site->name;
		if (key->detail == DETAIL_NULL)
			finding->detail = snapshot_text(namer->snapshot, DETAIL_OF_NULL);
	}
	finding->name = snapshot_text(namer->snapshot, name ? name : unknown.text);
}

const char *name_syscall(struct namer *namer, uint32_t number, uint16_t detail)
{
	struct tally_key key = { .type = TALLY_SYSCALL, .what = number, .detail = detail };
	struct finding finding = { 0 };

	name_finding(namer, &key, NULL, &finding);
	return finding.name ? snapshot_text(namer->snapshot, finding_text(&finding).text) : NULL;
}

/* Only x86-64 has tracepoints for vectors. */
static const char *vector_name(unsigned vector)
{
	switch (vector) {
	case 0xec:
		return "timer";
	case 0xfb:
	case 0xfc:
		return "call from another core";
	case 0xf6:
		return "deferred kernel work";
	default:
		return NULL;
	}
}

static struct long_text irq_text(uint32_t irq)
{
	static const char *const soft[] = {
		"high priority", "timer",   "network send", "network receive", "block",
		"poll",		 "tasklet", "scheduler",    "timer",	       "RCU"
	};
	unsigned number = irq & IRQ_NUMBER_MASK;
	struct short_line devices;

	if (irq - number == IRQ_VECTOR)
		return vector_name(number) ? long_text("%s", vector_name(number))
					   : long_text("vector %u", number);
	if (irq - number == IRQ_SOFT)
		return number < ARRAY_LENGTH(soft) ? long_text("softirq (%s)", soft[number])
						   : long_text("softirq %u", number);
	devices = host_read(long_text("/sys/kernel/irq/%u/actions", number).text);
	return *devices.text ? long_text("irq %u (%s)", number, devices.text)
			     : long_text("irq %u", number);
}

const char *name_irq(struct namer *namer, uint32_t irq)
{
	return irq ? snapshot_text(namer->snapshot, irq_text(irq).text) : NULL;
}

struct thread_info name_thread(struct namer *namer, const struct who *who)
{
	char comm[sizeof(who->comm) + 1] = "";

	memcpy(comm, who->comm, sizeof(who->comm));
	return (struct thread_info){
		.pid = (int)who->pid,
		.tid = (int)who->tid,
		.priority = who->priority,
		.comm = snapshot_text(namer->snapshot, comm),
		.policy = snapshot_text(namer->snapshot, policy_name(who->policy)),
		.node = NO_NODE,
	};
}
