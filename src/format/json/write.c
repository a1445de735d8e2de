#include "format/json/write.h"

#include "format/json/emit.h"
#include "format/json/shape.h"
#include "format/json/verdict.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#define LOG2_ROWS 65

struct writer {
	struct emitter json;
	const struct cbt_snapshot *snapshot;
	struct verdict verdict;
	bool keys_signed;		/* of the node being written */
	const struct pipeline *dropper; /* of the glitch being written, or NULL */
};

static void write_value(struct writer *writer, const struct field *field, const void *at);

static void write_shape(struct writer *writer, const struct shape *shape, const void *owner)
{
	bool tuple = shape->layout == LAYOUT_TUPLE;

	if (shape->layout == LAYOUT_BARE) {
		write_value(writer, shape->fields, owner);
		return;
	}
	emit_open(&writer->json, tuple ? '[' : '{', shape->layout != LAYOUT_OBJECT);
	for (const struct field *field = shape->fields; field < shape->fields + shape->count;
	     field++) {
		emit_item(&writer->json, tuple ? NULL : field->name);
		write_value(writer, field, (const char *)owner + field->offset);
	}
	emit_close(&writer->json, tuple ? ']' : '}');
}

static void write_list(struct writer *writer, const struct shape *shape, const void *at)
{
	struct any_vec list;

	memcpy(&list, at, sizeof(list));
	emit_open(&writer->json, '[', false);
	for (size_t i = 0; i < list.count; i++) {
		emit_item(&writer->json, NULL);
		write_shape(writer, shape, list.items + i * shape->size);
	}
	emit_close(&writer->json, ']');
}

static void write_first_drop(struct writer *writer, const struct shape *shape,
			     const struct pipeline *pipeline, const struct pipeline_stage *stage)
{
	struct glitch_step step = { stage->name, pipeline->pid, stage->tid, stage->first_drop_ns,
				    .woken_by = NO_STEP };
	const struct glitch glitch = { GLITCH_DROPPED_FRAME,   -1,
				       stage->first_drop_ns,   .period_ns = pipeline->frame_ns,
				       .heard = true,	       .culprit = NO_STEP,
				       .path = { &step, 1, 1 } };

	writer->dropper = pipeline;
	emit_item(&writer->json, NULL);
	write_shape(writer, shape, &glitch);
	writer->dropper = NULL;
}

static void write_glitches(struct writer *writer, const struct shape *shape)
{
	emit_open(&writer->json, '[', false);
	VEC_EACH(glitch, &writer->snapshot->glitches) {
		emit_item(&writer->json, NULL);
		write_shape(writer, shape, glitch);
	}
	VEC_EACH(pipeline, &writer->snapshot->pipelines)
		VEC_EACH(stage, &pipeline->stages)
			if (stage->dropped)
				write_first_drop(writer, shape, pipeline, stage);
	emit_close(&writer->json, ']');
}

static int problem_of(const struct writer *writer, const struct glitch *glitch)
{
	const problem_list *problems = &writer->verdict.problems;
	int found = -1;

	if (!writer->dropper)
		return verdict_problem_of(&writer->verdict, writer->snapshot, glitch);
	/* Of OBS's several, the one that counts this stage's frames. */
	VEC_EACH(problem, problems)
		VEC_EACH(stage, &writer->dropper->stages)
			if (problem->pipeline == writer->dropper &&
			    stage->name == glitch->path.items[0].name &&
			    (found < 0 || problem->count == stage->dropped))
				found = (int)(problem - problems->items);
	return found;
}

static void write_hist(struct writer *writer, const struct cbt_hist *hist)
{
	struct hist_bin rows[LOG2_ROWS];
	struct written_hist written = {
		.hist = *hist,
		.p50 = hist_percentile(hist, 50),
		.p99 = hist_percentile(hist, 99),
		.log2.items = rows,
	};
	size_t count = 0;

	VEC_EACH(bin, &hist->bins) {
		uint64_t low = bin->value ? 1ULL << (63 - __builtin_clzll(bin->value)) : 0;

		if (!count || rows[count - 1].value != low)
			rows[count++] = (struct hist_bin){ low, 0 };
		rows[count - 1].count += bin->count;
	}
	written.log2.count = count;
	write_shape(writer, &hist_shape, &written);
}

static void write_stack(struct writer *writer, const struct stack *stack)
{
	emit_open(&writer->json, '[', false);
	for (size_t i = 0; stack && i < stack->count; i++) {
		struct written_frame written = { stack->frames[i],
						 stack->truncated && i + 1 == stack->count };

		emit_item(&writer->json, NULL);
		write_shape(writer, written.truncated ? &cut_frame_shape : &frame_shape, &written);
	}
	emit_close(&writer->json, ']');
}

static void write_nodes(struct writer *writer, int parent)
{
	emit_open(&writer->json, '[', false);
	CHILD_EACH(node, writer->snapshot, parent) {
		emit_item(&writer->json, NULL);
		writer->keys_signed = node->keys_signed;
		write_shape(writer, &node_shape, node);
	}
	emit_close(&writer->json, ']');
}

static void write_causes(struct emitter *json, const uint64_t *figures)
{
	emit_open(json, '{', true);
	for (int cause = 0; cause < CAUSE_COUNT; cause++) {
		emit_item(json, cause_names[cause]);
		emit_unsigned(json, figures[cause]);
	}
	emit_close(json, '}');
}

static void write_audit(struct emitter *json, unsigned audit)
{
	emit_open(json, '[', true);
	for (int kind = 0; kind < FINDING_KINDS; kind++) {
		if (audit & 1U << kind) {
			emit_item(json, NULL);
			emit_text(json, audit_names[kind]);
		}
	}
	emit_close(json, ']');
}

static void write_named_values(struct emitter *json, const void *at)
{
	VEC(struct named_value) values;

	memcpy(&values, at, sizeof(values));
	emit_open(json, '{', false);
	VEC_EACH(value, &values) {
		emit_item(json, value->name);
		emit_text(json, value->value);
	}
	emit_close(json, '}');
}

static void write_losses(struct emitter *json, const struct cbt_snapshot *snapshot)
{
	emit_open(json, '{', true);
	VEC_EACH(loss, &snapshot->losses) {
		emit_item(json, loss->reason);
		emit_unsigned(json, loss->count);
	}
	emit_close(json, '}');
}

static void write_started_at(struct emitter *json, const struct cbt_snapshot *snapshot)
{
	int minutes = snapshot->utc_offset_seconds / 60;
	time_t seconds = snapshot->started_at / 1000000000 + minutes * 60L;
	char day_and_time[32];
	struct tm parts;

	if (snapshot->started_at <= 0 || !gmtime_r(&seconds, &parts)) {
		emit_text(json, NULL);
		return;
	}
	strftime(day_and_time, sizeof(day_and_time), "%Y-%m-%dT%H:%M:%S", &parts);
	fprintf(json->out, "\"%s.%09" PRId64 "%c%02d:%02d\"", day_and_time,
		snapshot->started_at % 1000000000, minutes < 0 ? '-' : '+', abs(minutes) / 60,
		abs(minutes) % 60);
}

static void write_row_value(struct writer *writer, enum field_type type, const struct row *row)
{
	if (type == FIELD_LABEL)
		emit_text(&writer->json, row->other ? "other" : row->label);
	else if (row->other)
		emit_text(&writer->json, NULL);
	else if (type == FIELD_CLIENT)
		fprintf(writer->json.out, "\"0x%" PRIx64 "\"", row->value);
	else if (writer->keys_signed)
		emit_signed(&writer->json, (int64_t)row->value);
	else
		emit_unsigned(&writer->json, row->value);
}

static void write_share(struct emitter *json, double share)
{
	if (share >= 0 && share <= 1)
		fprintf(json->out, "%.17g", share);
	else
		emit_text(json, NULL);
}

static void write_node_id(struct emitter *json, int id)
{
	if (id == NO_NODE)
		emit_text(json, NULL);
	else
		emit_signed(json, id);
}

static void write_culprit(struct writer *writer, const struct call *call)
{
	if (call->has_culprit)
		write_shape(writer, &culprit_shape, call);
	else
		emit_text(&writer->json, NULL);
}

static void write_value(struct writer *writer, const struct field *field, const void *at)
{
	struct emitter *json = &writer->json;

	switch (field->type) {
	case FIELD_FIGURE:
	case FIELD_DURATION:
	case FIELD_WIDE:
		return emit_unsigned(json, *(const uint64_t *)at);
	case FIELD_TIME:
		return emit_signed(json, *(const int64_t *)at);
	case FIELD_INT:
		return emit_signed(json, *(const int *)at);
	case FIELD_LINE:
		return emit_unsigned(json, *(const uint32_t *)at);
	case FIELD_SIZE:
		return emit_unsigned(json, *(const size_t *)at);
	case FIELD_BOOL:
		return emit_word(json, *(const bool *)at ? "true" : "false");
	case FIELD_SHARE:
		return write_share(json, *(const double *)at);
	case FIELD_TEXT:
		return emit_text(json, *(const char *const *)at);
	case FIELD_NAME:
		return emit_text(json, *(const char *const *)at ?: "?");
	case FIELD_ENUM:
		return emit_text(json, field->names[*(const unsigned *)at]);
	case FIELD_INFERRED:
		return emit_word(json, *(const unsigned *)at == PERIOD_INFERRED ? "true" : "false");
	case FIELD_NODE:
	case FIELD_INDEX:
		return write_node_id(json, *(const int *)at);
	case FIELD_HIST:
		return write_hist(writer, at);
	case FIELD_STACK:
		return write_stack(writer, *(const struct stack *const *)at);
	case FIELD_CAUSES:
		return write_causes(json, at);
	case FIELD_AUDIT:
		return write_audit(json, *(const unsigned *)at);
	case FIELD_VALUES:
		return write_named_values(json, at);
	case FIELD_OBJECT:
		return write_shape(writer, field->shape, at);
	case FIELD_OPTIONAL:
		return *(const char *const *)at ? write_shape(writer, field->shape, at)
						: emit_text(json, NULL);
	case FIELD_LIST:
		return write_list(writer, field->shape, at);
	case FIELD_VERSION:
		return emit_unsigned(json, FORMAT_VERSION);
	case FIELD_STARTED_AT:
		return write_started_at(json, at);
	case FIELD_VERDICT:
		return verdict_emit(json, &writer->verdict);
	case FIELD_PROBLEM:
		return write_node_id(json, problem_of(writer, at));
	case FIELD_RATE:
		fprintf(json->out, "%.6g", field->rate(at));
		return;
	case FIELD_FRAMES:
		return emit_unsigned(json, field->frames(at));
	case FIELD_GLITCHES:
		return write_glitches(writer, field->shape);
	case FIELD_LOST:
		return emit_unsigned(json, snapshot_lost(at));
	case FIELD_LOSSES:
		return write_losses(json, at);
	case FIELD_ROOTS:
		return write_nodes(writer, NO_NODE);
	case FIELD_CHILDREN:
		return write_nodes(writer, ((const struct node *)at)->id);
	case FIELD_NODE_COUNT:
		return emit_unsigned(json, node_count(at));
	case FIELD_KEY:
	case FIELD_CLIENT:
	case FIELD_LABEL:
		return write_row_value(writer, field->type, at);
	case FIELD_CULPRIT:
		return write_culprit(writer, at);
	}
}

static int write_document(const struct cbt_snapshot *snapshot, bool compact, FILE *out,
			  struct cbt_error *error)
{
	struct writer writer = { .json = { .out = out, .compact = compact }, .snapshot = snapshot };
	bool ok = verdict_build(&writer.verdict, snapshot);

	if (ok) {
		flockfile(out);
		write_shape(&writer, &snapshot_shape, snapshot);
		emit_word(&writer.json, "\n");
		funlockfile(out);
	}
	verdict_free(&writer.verdict);
	return ok ? 0 : fail_memory(error);
}

int json_write(const struct cbt_snapshot *snapshot, const struct cbt_render_options *options,
	       FILE *out, struct cbt_error *error)
{
	return write_document(snapshot, options->one_line, out, error);
}

int capture_write(const struct cbt_snapshot *snapshot, const struct cbt_render_options *options,
		  FILE *out, struct cbt_error *error)
{
	(void)options;
	return write_document(snapshot, true, out, error);
}
