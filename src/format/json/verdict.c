#include "format/json/verdict.h"

static void write_id(struct emitter *json, const char *key, int id)
{
	if (id)
		emit_signed_item(json, key, id);
	else
		emit_null_item(json, key);
}

static void write_blame(struct emitter *json, const struct blame *blame)
{
	emit_item(json, "blame");
	emit_open(json, '{', true);
	emit_text_item(json, "name", blame->name);
	write_id(json, "pid", blame->pid);
	write_id(json, "tid", blame->tid);
	emit_text_item(json, "comm", blame->comm);
	emit_text_item(json, "module", blame->module);
	emit_text_item(json, "function", blame->function);
	emit_close(json, '}');
}

static void write_evidence(struct emitter *json, const struct problem_evidence *evidence)
{
	emit_item(json, NULL);
	emit_open(json, '{', true);
	emit_text_item(json, "name", evidence->name);
	if (evidence->text)
		emit_text_item(json, "value", evidence->text);
	else
		emit_unsigned_item(json, "value", evidence->number);
	emit_close(json, '}');
}

static void write_problems(struct emitter *json, const char *key, const problem_list *problems)
{
	emit_array_item(json, key);
	VEC_EACH(problem, problems) {
		emit_object_item(json, NULL);
		emit_text_item(json, "kind", problem->kind);
		emit_unsigned_item(json, "count", problem->count);
		emit_text_item(json, "summary", problem->summary);
		emit_text_item(json, "advice", problem->advice);
		write_blame(json, &problem->blame);
		emit_array_item(json, "evidence");
		for (size_t i = 0; i < problem->evidence_count; i++)
			write_evidence(json, &problem->evidence[i]);
		emit_close(json, ']');
		emit_close(json, '}');
	}
	emit_close(json, ']');
}

void verdict_emit(struct emitter *json, const struct verdict *verdict)
{
	emit_open(json, '{', false);
	emit_text_item(json, "status", status_names[verdict->status]);
	write_problems(json, "problems", &verdict->problems);
	write_problems(json, "risks", &verdict->risks);
	emit_array_item(json, "unchecked");
	VEC_EACH(sentence, &verdict->coverage.unchecked)
		emit_text_item(json, NULL, *sentence);
	emit_close(json, ']');
	emit_close(json, '}');
}
