#include "cli/commands.h"

#include "cli/commands/attach.h"
#include "cli/commands/check.h"
#include "cli/commands/diff.h"
#include "cli/commands/doctor.h"
#include "cli/commands/launch.h"
#include "cli/commands/list.h"
#include "cli/commands/merge.h"
#include "cli/commands/report.h"
#include "cli/commands/top.h"

#include <string.h>

const struct command commands[] = {
	{
		.bit = ATTACH,
		.usage = "-a | -p PID|NAME [OPTION...]",
		.purpose = "trace all audio or a process",
		.examples =
			"  sudo cbtrace                              who causes the xruns?\n"
			"  sudo cbtrace -p mixxx                     Ctrl-C ends it with a report\n"
			"  sudo cbtrace -p mixxx -d 30s -o bug.html  one page for a bug report\n"
			"  sudo cbtrace -p 4242 -c Engine::process --period 256/48000 --audit all\n"
			"  sudo cbtrace --fail-on realtime -c process -- ./plugin_test\n"
			"  sudo cbtrace top -p obs                   watch it live\n"
			"  cbtrace report run.cbt -o flame.svg       read a capture anywhere\n",
		.run = attach_command,
	},
	{
		.bit = LAUNCH,
		.usage = "[OPTION...] -- CMD [ARG...]",
		.purpose = "launch and trace a command",
		.min_operands = 1,
		.max_operands = SIZE_MAX,
		.run = launch_command,
	},
	{
		.bit = TOP,
		.name = "top",
		.usage = "top [-p PID|NAME] [OPTION...]",
		.purpose = "watch callbacks live",
		.examples = "  sudo cbtrace top -p mixxx\n"
			    "  sudo cbtrace top -p 4242 -c 'libsynth:*process*' -i 250ms\n",
		.run = top_command,
	},
	{
		.bit = LIST,
		.name = "list",
		.usage = "list -p PID|NAME | FILE [GLOB]",
		.purpose = "show what -c accepts",
		.examples = "  sudo cbtrace list -p mixxx\n"
			    "  sudo cbtrace list -p 4242 '*process*'\n"
			    "  cbtrace list /usr/lib/lv2/calf.lv2/calf.so '*reverb*'\n",
		.max_operands = 2,
		.run = list_command,
	},
	{
		.bit = REPORT,
		.name = "report",
		.usage = "report FILE [OPTION...]",
		.purpose = "render a capture, or OBS's log or CSV",
		.examples = "  cbtrace report run.cbt\n"
			    "  cbtrace report run.cbt -f quantize --hist wakeup\n"
			    "  cbtrace report run.cbt --debug-dir ./debug -o run.html\n"
			    "  cbtrace report perf.folded --period 1ms -o perf.pb.gz\n",
		.min_operands = 1,
		.max_operands = 1,
		.run = report_command,
	},
	{
		.bit = DIFF,
		.name = "diff",
		.usage = "diff OLD NEW [OPTION...]",
		.purpose = "show what changed between two runs",
		.examples = "  cbtrace diff before.cbt after.cbt\n"
			    "  cbtrace diff before.cbt after.cbt --only 'process*'\n",
		.min_operands = 2,
		.max_operands = 2,
		.run = diff_command,
	},
	{
		.bit = MERGE,
		.name = "merge",
		.usage = "merge FILE... -o OUT",
		.purpose = "add up runs",
		.examples = "  cbtrace merge monday.cbt tuesday.cbt -o week.cbt\n"
			    "  cbtrace merge hosts/*.cbt -f summary\n",
		.min_operands = 1,
		.max_operands = SIZE_MAX,
		.run = merge_command,
	},
	{
		.bit = CHECK,
		.name = "check",
		.usage = "check FILE --fail-on RULES",
		.purpose = "gate a capture",
		.examples = "  cbtrace check run.cbt --fail-on 'syscall,p99>2ms'\n"
			    "  cbtrace check run.cbt --fail-on alloc --baseline main.cbt\n",
		.min_operands = 1,
		.max_operands = 1,
		.run = check_command,
	},
	{
		.bit = DOCTOR,
		.name = "doctor",
		.usage = "doctor",
		.purpose = "check this kernel and these privileges",
		.examples = "  sudo cbtrace doctor\n",
		.run = doctor_command,
	},
};
const size_t command_count = ARRAY_LENGTH(commands);

const struct command *command_named(const char *name)
{
	for (size_t i = 0; i < command_count; i++)
		if (commands[i].name && !strcmp(commands[i].name, name))
			return &commands[i];
	return NULL;
}

const struct command *command_of(enum command_bit bit)
{
	const struct command *command = commands;

	while (command->bit != bit)
		command++;
	return command;
}
