#include "cli/commands/list.h"

#include "cli/message.h"

static int list(const struct args *args, struct cbt_error *error)
{
	size_t place = args->process ? 0 : 1;
	const char *glob = args->operands.count > place ? args->operands.items[place] : NULL;
	pid_t pid;

	if (!args->process)
		return cbt_list_file(args->operands.items[0], glob, stdout, error);
	pid = cbt_find_process(args->process, error);
	return pid < 0 ? -1 : cbt_list(pid, glob, stdout, error);
}

int list_command(struct args *args)
{
	struct cbt_error error;

	return list(args, &error) && !ferror(stdout) ? say_error(&error) : flush_stdout();
}
