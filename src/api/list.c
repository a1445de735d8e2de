#include "discover/list.h"
#include "binary/module_set.h"
#include "process/host.h"
#include "session/session.h"

/* Without privilege there is no watch, but functions and USDT probes can still be listed. */
static int list_unwatched(pid_t pid, const char *glob, FILE *out, struct cbt_error *error)
{
	struct module_set *modules = module_set_new(NULL, 0, false);
	struct process *process;
	int result = -1;

	if (!modules)
		return fail_memory(error);
	process = process_open(pid, modules, error);
	if (process) {
		result = discovery_list(process, NULL, glob, out, error);
		process_close(process);
	}
	module_set_free(modules);
	return result;
}

int cbt_list(pid_t pid, const char *glob, FILE *out, struct cbt_error *error)
{
	struct cbt_options *options;
	struct session *session = NULL;
	int result;

	if (host_check(NULL))
		return list_unwatched(pid, glob, out, error);
	options = cbt_options_new();
	if (!options)
		return fail_memory(error);
	if (!cbt_options_set(options, "callback", "cycle", error) &&
	    !cbt_options_set(options, "audit", "none", error))
		session = session_open(options, pid, 0, error);
	cbt_options_free(options);
	if (!session)
		return -1;
	result = session_list(session, glob, out, error);
	session_free(session);
	return result;
}
