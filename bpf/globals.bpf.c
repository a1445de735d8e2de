#include "common.h"

/* The kernel lends its tracing helpers only to programs under a GPL-compatible licence. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* For a bug report about the verifier. */
const volatile __u32 clang_version = __clang_major__;

const volatile struct settings settings = { 0 };
struct control control = { 0 };
struct counters counters = { 0 };
