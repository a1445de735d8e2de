#include "servers/pulse_names.h"

#include "process/procfs.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#define MOST_CLIENTS 4096

struct claim {
	pid_t pid;
	char binary[MEMBER_NAME_SIZE];
};

/* It does not list the streams: for their latency, PulseAudio would ask its real-time thread. */
bool pulse_ask_for_names(struct user_command *command, const struct server *server,
			 const char *socket)
{
	char address[PATH_MAX + 32];
	char *words[] = { "pactl", "list", "clients", NULL };
	/* With an address, the library starts no server. It makes no cookie without a home. */
	char *variables[] = { address, "HOME=/nonexistent", "PULSE_CLIENTCONFIG=/dev/null",
			      "LC_ALL=C.UTF-8", NULL };

	snprintf(address, sizeof(address), "PULSE_SERVER=unix:%s", socket);
	/* A blank would begin another address. */
	return *socket == '/' && !strpbrk(socket, " \t\r\n") &&
	       user_command_begin(command, server, words, variables);
}

/* Of a line such as: application.name = "A \"quoted\" name" */
static void read_property(const char *line, const char *key, char value[MEMBER_NAME_SIZE])
{
	size_t length = 0;

	line += strspn(line, "\t");
	if (strncmp(line, key, strlen(key)) != 0 || strncmp(line + strlen(key), " = \"", 4) != 0)
		return;
	for (line += strlen(key) + 4; *line && *line != '"' && length < MEMBER_NAME_SIZE - 1;
	     line++)
		value[length++] = *(line += *line == '\\' && line[1]);
	value[length] = '\0';
}

static void store(struct table *names, const struct claim *claim, const char *name)
{
	char *kept = table_find(names, claim, sizeof(*claim));

	if (!*name || claim->pid <= 0)
		return;
	if (kept && strcmp(kept, name) != 0)
		*kept = '\0';
	if (kept || names->count == MOST_CLIENTS)
		return;
	kept = table_get(names, claim, sizeof(*claim), MEMBER_NAME_SIZE);
	if (kept)
		snprintf(kept, MEMBER_NAME_SIZE, "%s", name);
}

static struct claim make_claim(pid_t pid, const char *binary)
{
	struct claim claim = { .pid = pid };

	snprintf(claim.binary, sizeof(claim.binary), "%.127s", binary);
	return claim;
}

bool pulse_read_names(FILE *list, struct table *names)
{
	char name[MEMBER_NAME_SIZE] = "", pid[MEMBER_NAME_SIZE] = "", binary[MEMBER_NAME_SIZE] = "";
	char line[1024];

	for (bool more = true; more;) {
		more = fgets(line, sizeof(line), list);
		if (!more || !strncmp(line, "Client #", strlen("Client #"))) {
			struct claim claim = make_claim((pid_t)strtol(pid, NULL, 10), binary);

			store(names, &claim, name);
			*name = *pid = *binary = '\0';
			continue;
		}
		read_property(line, "application.name", name);
		read_property(line, "application.process.id", pid);
		read_property(line, "application.process.binary", binary);
	}
	return names->count;
}

const char *pulse_name_by(const struct table *names, pid_t own_pid, const char *binary)
{
	struct claim claim = make_claim(own_pid, binary);
	const char *name = table_find(names, &claim, sizeof(claim));

	return name && *name ? name : NULL;
}

const char *pulse_name_of(const struct table *names, pid_t pid)
{
	char ids[256] = "", program[PATH_MAX] = "";
	int folder = open_proc_folder(pid);
	bool is_known = folder >= 0 && procfs_read_status(folder, "NSpid:", ids, sizeof(ids)) &&
			readlinkat(folder, "exe", program, sizeof(program) - 1) > 0;
	const char *innermost = strrchr(ids, '\t') ?: ids;

	if (folder >= 0)
		close(folder);
	procfs_trim_deleted(program);
	return is_known
		       ? pulse_name_by(names, (pid_t)strtol(innermost, NULL, 10), basename(program))
		       : NULL;
}
