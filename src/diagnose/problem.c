#include "diagnose/problem.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

PRINTF_LIKE(2, 0)
static const char *keep_text(struct texts *texts, const char *format, va_list args)
{
	void *entry = NULL;
	char *text;

	if (vasprintf(&text, format, args) >= 0) {
		text_make_printable(text); /* a name may have been cut inside a character */
		entry = table_get(&texts->table, text, strlen(text), 0);
		free(text);
	}
	texts->out_of_memory |= !entry;
	return entry ? table_key(entry) : "";
}

const char *texts_format(struct texts *texts, const char *format, ...)
{
	const char *text;
	va_list args;

	va_start(args, format);
	text = keep_text(texts, format, args);
	va_end(args);
	return text;
}

bool problem_is(struct problem *problem, const struct stall *stall, const char *kind,
		const char *format, ...)
{
	va_list args;

	problem->kind = kind;
	va_start(args, format);
	problem->summary = keep_text(stall->texts, format, args);
	va_end(args);
	return true;
}

void blame_thread(struct problem *problem, const struct thread_info *thread,
		  const struct stack *stack)
{
	const struct stack_frame *code = stack_caller(stack);

	problem->blame = (struct blame){ thread->comm,
					 thread->pid,
					 thread->tid,
					 thread->comm,
					 code ? code->module : NULL,
					 code ? code->function : NULL,
					 NULL };
}

void blame_own_code(struct problem *problem, const struct stall *stall, const char *name)
{
	struct thread_info unlisted = { .pid = stall->node->pid, .tid = stall->call->tid };

	blame_thread(problem, stall->thread ?: &unlisted, stall->call->stack);
	problem->blame.name = name;
}

void blame_callback(struct problem *problem, const struct stall *stall, const struct node *callback)
{
	blame_own_code(problem, stall,
		       texts_format(stall->texts, "%s", node_text(stall->snapshot, callback).text));
	problem->blame.callback = callback;
}

static void add_evidence(struct problem *problem, struct problem_evidence evidence)
{
	if (problem->evidence_count < MAX_EVIDENCE)
		problem->evidence[problem->evidence_count++] = evidence;
}

void evidence_number(struct problem *problem, const char *name, uint64_t number)
{
	add_evidence(problem, (struct problem_evidence){ name, NULL, number });
}

void evidence_text(struct problem *problem, const char *name, const char *text)
{
	if (text)
		add_evidence(problem, (struct problem_evidence){ name, text, 0 });
}

const char *culprit_text(const struct stall *stall)
{
	return texts_format(stall->texts, "%s",
			    thread_text(stall->snapshot, &stall->call->culprit).text);
}

bool ran_callbacks(const struct cbt_snapshot *snapshot, int pid)
{
	VEC_EACH(thread, &snapshot->threads)
		if (thread->pid == pid)
			return true;
	return false;
}

void problem_append(problem_list *list, const struct problem *problem, struct texts *texts)
{
	struct problem *added = VEC_ADD(list);

	if (added)
		*added = *problem;
	texts->out_of_memory |= !added;
}

bool problem_explains(const struct problem *problem, const struct call_verdict *call)
{
	return call->kind == problem->kind && call->blame == problem->blame.name;
}
