#include "common.h"

/* The kernel lends its tracing helpers only to programs under a GPL-compatible licence. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile struct settings settings = { 0 };
struct state state = { 0 };
struct thread blank_thread = { 0 };
