#include "model/suppression.h"

#include "model/library_call.h"
#include "model/rtsan.h"

#include <fnmatch.h>
#include <string.h>

static bool matches(const char *glob, const char *text)
{
	return text && (!strcmp(glob, text) || !fnmatch(glob, text, 0));
}

bool glob_matches_node(const char *glob, const struct node *node)
{
	return matches(glob, node->name) || matches(glob, node->plugin.name) ||
	       matches(glob, node->plugin.id) ||
	       (node->module && node->name &&
		matches(glob, long_text("%s`%s", node->module, node->name).text));
}

static bool matches_frame(const char *glob, const struct stack_frame *frame)
{
	if (matches(glob, frame->function) || matches(glob, frame->module))
		return true;
	if (!strchr(glob, '`') && !strstr(glob, "0x"))
		return false;
	return matches(glob, frame_text(frame).text) ||
	       (frame->module && frame->function &&
		matches(glob, long_text("%s`%s", frame->module, frame->function).text));
}

struct long_text violation_name(const struct violation *violation)
{
	const struct finding *finding = violation->finding;
	struct long_text called = called_name(finding, runtime_depth(finding->stack));

	return violation->rule->kind == RULE_REALTIME && text_compare(called.text, finding->name)
		       ? called
		       : finding_text(finding);
}

static bool has_frame_of(const struct stack *stack, const struct node *node)
{
	for (size_t i = 0; i < stack->count; i++)
		if (stack->frames[i].module == node->module &&
		    (!stack->frames[i].function || stack->frames[i].function == node->name))
			return true;
	return false;
}

/* Files of one name are numbered, and the number depends on what else was loaded. */
static struct long_text file_name(const char *module)
{
	const char *number = strrchr(module, '#');

	if (!number || number[1 + strspn(number + 1, "0123456789")])
		return long_text("%s", module);
	return long_text("%.*s", (int)(number - module), module);
}

static struct long_text place_of(struct stack_frame frame)
{
	struct long_text file = file_name(frame.module ?: "");

	frame.module = frame.module ? file.text : NULL;
	return frame_text(&frame);
}

struct long_text violation_site(const struct violation *violation)
{
	const struct finding *finding = violation->finding;
	const struct stack *stack = finding->stack;
	size_t index = finding->kind == FINDING_FORBIDDEN ? stack_own_frame(stack) + 1 : 0;
	const struct node *node = violation->node;
	const struct stack_frame *frame;
	struct long_text site;

	while (stack && index < stack->count && frame_is_runtime(&stack->frames[index]))
		index++;
	if (!stack || index >= stack->count)
		return long_text("%s", "");
	frame = &stack->frames[index];
	site = long_text("%s from ", violation_name(violation).text);
	if (frame->function && frame->file && frame->line) {
		long_text_add(&site, "%s at %s:%u", frame->function, basename(frame->file),
			      frame->line);
	} else {
		long_text_add(&site, "%s", place_of(*frame).text);
		/* A lambda may have been inlined into std::function's code, which has no lines. */
		if (index > runtime_depth(stack) && finding->kind != FINDING_FORBIDDEN)
			long_text_add(&site, " via %s", place_of(frame[-1]).text);
	}
	/* After a tail call the site is the host's, which all its callbacks share. */
	if (node && node->kind == NODE_FUNCTION && finding->scope != SCOPE_BETWEEN &&
	    !node->plugin.format && !has_frame_of(stack, node))
		long_text_add(&site, " in %s`%s", file_name(node->module ?: "?").text,
			      node->name ?: "?");
	else if (node && node->plugin.name && frame->module != node->module)
		long_text_add(&site, " in %s", node->plugin.id ?: node->plugin.name);
	return site;
}

/* NAME from CALLER, and then perhaps the place. */
static bool matches_origin(const char *glob, const struct violation *violation)
{
	const struct stack_frame *caller = stack_caller(violation->finding->stack);

	if (matches(glob, finding_from_caller(violation->finding).text) ||
	    (caller && matches(glob, long_text("%s from %s", violation_name(violation).text,
					       frame_name(caller).text)
					     .text)))
		return true;
	/* A name that is too long to hold is cut, and its line ends in a star. */
	return (strstr(glob, " at ") || strstr(glob, "0x") ||
		strlen(glob) >= sizeof(struct long_text)) &&
	       matches(glob, violation_site(violation).text);
}

static bool matches_violation(const char *glob, const struct violation *violation)
{
	const struct finding *finding = violation->finding;

	if (!finding)
		return glob_matches_node(glob, violation->node);
	if (matches(glob, finding->name) || matches(glob, finding_text(finding).text) ||
	    (violation->rule->kind == RULE_REALTIME &&
	     matches(glob, violation_name(violation).text)) ||
	    (strstr(glob, " from ") && matches_origin(glob, violation)))
		return true;
	for (size_t i = 0; finding->stack && i < finding->stack->count; i++)
		if (matches_frame(glob, &finding->stack->frames[i]))
			return true;
	return false;
}

bool suppression_accepts(const struct suppression *line, const struct violation *violation)
{
	const struct finding *finding = violation->finding;
	int rule = violation->rule->kind;

	if (line->kind == SUPPRESS_RTSAN_STACK || line->kind == SUPPRESS_RTSAN_FUNCTION)
		return finding && finding->kind != FINDING_FAULT &&
		       (rtsan_matches_function(line->glob, finding) ||
			(line->kind == SUPPRESS_RTSAN_STACK &&
			 rtsan_matches_stack(line->glob, finding->stack)));
	return (line->kind == rule ||
		(rule == RULE_REALTIME && line->kind == (int)finding->kind)) &&
	       matches_violation(line->glob, violation);
}
