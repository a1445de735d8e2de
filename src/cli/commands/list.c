#include "cli/commands/list.h"

#include "cli/message.h"

int list_command(struct args *args)
{
	const char *glob = args->operands.count ? args->operands.items[0] : NULL;
	struct cbt_error error;
	pid_t pid = cbt_find_process(args->process, &error);

	if (pid < 0 || (cbt_list(pid, glob, stdout, &error) && !ferror(stdout)))
		return say_error(&error);
	return flush_stdout();
}
