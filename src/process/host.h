/* The machine that we run on: what it allows, and what it is like. */
#ifndef PROCESS_HOST_H
#define PROCESS_HOST_H

#include "base/error.h"

#include <stdbool.h>

#define HOST_BTF_PATH "/sys/kernel/btf/vmlinux"

/* Each fails, with the remedy, if BPF tracing cannot work here. The first makes all the checks. */
int host_check(struct cbt_error *error);
int host_check_privilege(struct cbt_error *error);
int host_check_btf(struct cbt_error *error);
int host_check_version(struct cbt_error *error);

/* Fails likewise if no function can be probed. Cycles and threads can be traced all the same. */
int host_check_uprobes(struct cbt_error *error);

/* Whether we have CAP_SYS_ADMIN, which newer kernels ask for a uprobe that is a perf event. */
bool host_grants_admin(void);

struct short_line {
	char text[128];
};

/* The first line of a small file, or "" if it cannot be read. */
struct short_line host_read(const char *path);

/* Calls VISIT for each fact that is known. The strings last only for that call. */
typedef void host_fact_visitor(void *context, const char *name, const char *value);
void host_describe(host_fact_visitor *visit, void *context);

/* Likewise for the soft limits that matter to real-time work in the process PID. */
void host_describe_limits(int pid, host_fact_visitor *visit, void *context);

#endif
