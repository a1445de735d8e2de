#include "discover/describe.h"

#include "base/text.h"
#include "plan/check.h"

#include <string.h>

#define MAX_DESCRIBED 4

static void describe_callback(const struct callback *callback, FILE *out)
{
	if (callback->kind == CALLBACK_THREAD) {
		fprintf(out, "thread %s", callback->name);
	} else if (callback->kind == CALLBACK_SYSCALL) {
		fprintf(out, "syscall %s", callback->name);
	} else if (callback->kind == CALLBACK_CYCLE) {
		fprintf(out, "cycle of %s (%s%stid %d", callback->name, callback->framework ?: "",
			callback->framework ? ", " : "", callback->tid);
		/* A declared clock is read only once the calls come. */
		if (callback->period_ns && !(callback->framework && callback->period_inferred))
			fprintf(out, ", %severy %s", callback->period_inferred ? "about " : "",
				text_time(callback->period_ns).text);
		fputc(')', out);
	} else {
		fprintf(out, "%.80s", callback->name);
		if (callback->framework)
			fprintf(out, " (%s callback)", callback->framework);
	}
}

static void describe(const struct framework_set *frameworks, FILE *out)
{
	const struct plan *plan = frameworks->plan;
	bool automatic = options_are_automatic(plan->options);
	const char *separator = "";
	const struct spec *spec;
	size_t count = 0;

	VEC_EACH(use, &frameworks->uses) {
		const struct framework *framework = use->framework;

		if (framework->scopes
			    ? !use->is_preset && !use->present
			    : !framework->add_stages || !(use->is_preset || use->runs_stages))
			continue;
		fprintf(out, "%s%s's %s", separator, framework->title,
			framework->scopes ? "own scopes" : "pipeline");
		separator = ", ";
	}
	VEC_EACH(callback, &plan->callbacks) {
		if (callback->kind == CALLBACK_SCOPE || callback->is_plugin || callback->is_spare ||
		    callback->stage.call ||
		    (callback->pid && callback->pid != frameworks->process->pid) ||
		    ++count > MAX_DESCRIBED)
			continue;
		fputs(separator, out);
		describe_callback(callback, out);
		separator = ", ";
	}
	if (count > MAX_DESCRIBED)
		fprintf(out, " and %zu more", count - MAX_DESCRIBED);
	if (options_have_preset(plan->options, PLUGINS_PRESET)) {
		fprintf(out, "%sits plug-ins", separator);
		separator = ", ";
	}
	if (*separator)
		return;
	for (size_t i = 0; i < MAX_DESCRIBED && (spec = plan_unmatched_spec(plan, i)); i++) {
		fprintf(out, "%s%.80s", separator, automatic ? "its callbacks" : spec->text);
		separator = ", ";
	}
	fprintf(out, "%s, once found", *separator ? "" : "its callbacks");
}

void describe_choices(const struct framework_set *frameworks, char *text, size_t size)
{
	FILE *out;

	if (!size)
		return;
	memset(text, 0, size);
	out = fmemopen(text, size - 1, "w");
	if (!out)
		return;
	describe(frameworks, out);
	fclose(out);
	text_make_printable(text);
}
