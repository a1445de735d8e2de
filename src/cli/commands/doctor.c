#include "cli/commands/doctor.h"

#include "cli/message.h"

int doctor_command(struct args *args)
{
	bool can_trace = cbt_doctor(stdout);

	(void)args;
	return flush_stdout() || !can_trace ? STATUS_ERROR : 0;
}
