#include "model/names.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Among more, every callback shows its module: the search would make reports quadratic. */
#define MAX_SEARCHED_NODES 2048

PRINTF_LIKE(2, 0)
static void append(struct long_text *text, const char *format, va_list args)
{
	size_t used = strlen(text->text), room = sizeof(text->text) - used;

	/* A cut may fall inside a character. */
	if ((size_t)vsnprintf(text->text + used, room, format, args) >= room)
		text_make_printable(text->text);
}

struct long_text long_text(const char *format, ...)
{
	struct long_text text;
	va_list args;

	text.text[0] = '\0';
	va_start(args, format);
	append(&text, format, args);
	va_end(args);
	return text;
}

void long_text_add(struct long_text *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	append(text, format, args);
	va_end(args);
}

struct long_text frame_text(const struct stack_frame *frame)
{
	const char *module = frame->module ? frame->module : "";
	const char *tick = frame->module ? "`" : "";

	if (!frame->function)
		return long_text("%s%s0x%" PRIx64, module, tick, frame->address);
	if (!frame->module)
		return long_text("%s", frame->function);
	if (!strcmp(module, KERNEL_MODULE))
		return long_text("%s`%s", module, frame->function);
	return long_text("%s`%s+0x%" PRIx64, module, frame->function, frame->offset);
}

struct long_text frame_text_with_source(const struct stack_frame *frame)
{
	struct long_text text = frame_text(frame);

	if (frame->file) {
		const char *slash = strrchr(frame->file, '/');

		long_text_add(&text, " (%s:%" PRIu32 ")", slash ? slash + 1 : frame->file,
			      frame->line);
	}
	if (frame->inlined)
		long_text_add(&text, " [inlined]");
	return text;
}

struct long_text frame_name(const struct stack_frame *frame)
{
	return frame->function ? long_text("%s", frame->function) : frame_text(frame);
}

struct long_text function_name(const struct stack_frame *frame)
{
	struct stack_frame start = *frame;

	start.address -= frame->offset;
	return frame_name(&start);
}

struct long_text finding_text(const struct finding *finding)
{
	const char *name = finding->name ? finding->name : "?";

	return finding->detail ? long_text("%s(%s)", name, finding->detail) : long_text("%s", name);
}

struct long_text finding_from_caller(const struct finding *finding)
{
	const struct stack_frame *caller = stack_caller(finding->stack);

	if (!caller)
		return finding_text(finding);
	return long_text("%s from %s", finding_text(finding).text, frame_name(caller).text);
}

static bool has_namesake(const struct cbt_snapshot *snapshot, const struct node *node)
{
	if (snapshot->nodes.count > MAX_SEARCHED_NODES)
		return true;
	VEC_EACH(other, &snapshot->nodes)
		if (other->name == node->name && other->module != node->module)
			return true;
	return false;
}

struct long_text node_own_name(const struct node *node)
{
	const char *name = node && node->name ? node->name : "?";

	return node && node->instance ? long_text("%s [%s]", name, node->instance)
				      : long_text("%s", name);
}

struct long_text node_name(const struct cbt_snapshot *snapshot, const struct node *node)
{
	if (node && node->module && node->kind != NODE_SCOPE && has_namesake(snapshot, node))
		return long_text("%s`%s", node->module, node_own_name(node).text);
	return node_own_name(node);
}

/* The roots that have a root's name, itself included. */
struct namesakes {
	bool in_other_process;
	size_t in_own_process, place;
};

static struct namesakes namesakes_of(const struct cbt_snapshot *snapshot, const struct node *node)
{
	struct namesakes found = { 0 };

	if (snapshot->nodes.count > MAX_SEARCHED_NODES)
		return (struct namesakes){ .in_other_process = snapshot->processes.count > 1 };
	CHILD_EACH(root, snapshot, NO_NODE) {
		if (root->name != node->name || root->instance != node->instance ||
		    !node_is_per_process(snapshot, root))
			continue;
		found.in_other_process |= root->pid != node->pid;
		found.in_own_process += root->pid == node->pid;
		if (root == node)
			found.place = found.in_own_process;
	}
	return found;
}

struct long_text node_owner(const struct cbt_snapshot *snapshot, const struct node *node)
{
	struct long_text text = long_text("%s", "");
	const struct process_info *process;
	struct namesakes namesakes;

	/* Older files do not say whose a root is. */
	if (!node || !node_is_per_process(snapshot, node) ||
	    (!node->pid && snapshot->processes.count < 2))
		return text;
	namesakes = namesakes_of(snapshot, node);
	process = snapshot_process(snapshot, node->pid);
	/* Merged runs have no one pid. */
	if (namesakes.in_other_process && node->pid)
		text = process && process->name
			       ? long_text(" (%s, pid %d)", process->name, node->pid)
			       : long_text(" (pid %d)", node->pid);
	if (namesakes.in_own_process > 1)
		long_text_add(&text, " #%zu", namesakes.place);
	return text;
}

struct long_text node_text(const struct cbt_snapshot *snapshot, const struct node *node)
{
	return long_text("%s%s", node_name(snapshot, node).text, node_owner(snapshot, node).text);
}

static bool has_prefix(const char *text, const char *const *prefixes)
{
	for (; text && *prefixes; prefixes++)
		if (!strncmp(text, *prefixes, strlen(*prefixes)))
			return true;
	return false;
}

bool module_is_c_library(const char *module)
{
	static const char *const modules[] = { "libc.so",  "libc-2.", "libpthread", "libm.so",
					       "ld-linux", "ld-musl", "[",	    NULL };

	return has_prefix(module, modules);
}

bool module_is_runtime(const char *module)
{
	static const char *const modules[] = { "libstdc++",   "libc++",	     "libgcc_s",
					       "libjemalloc", "libtcmalloc", "libglib-2",
					       NULL };

	return module_is_c_library(module) || has_prefix(module, modules);
}

bool frame_is_runtime(const struct stack_frame *frame)
{
	static const char *const functions[] = { "std::",	    "__gnu_cxx::", "__gthread_",
						 "core::",	    "alloc::",	   "operator new",
						 "operator delete", NULL };

	return module_is_runtime(frame->module) || has_prefix(frame->function, functions);
}

const struct stack_frame *stack_caller(const struct stack *stack)
{
	const struct stack_frame *unnamed = NULL;

	for (size_t i = 0; stack && i < stack->count; i++) {
		const struct stack_frame *frame = &stack->frames[i];

		if (frame_is_runtime(frame))
			continue;
		/* A name in another module would blame the host for what its plug-in did. */
		if (unnamed && frame->module != unnamed->module)
			break;
		if (frame->function)
			return frame;
		if (!unnamed)
			unnamed = frame;
	}
	return unnamed;
}
