/* Findings: what a callback does that it must not. */
#ifndef BPF_AUDIT_AUDIT_H
#define BPF_AUDIT_AUDIT_H

#include "calls/calls.h"

/* Fills in the node, scope and stack of an event of the current thread; false if not audited. */
int place_finding(struct thread *thread, struct tally_key *key, __u64 sp);
int count_finding(const struct tally_key *key, const struct measure *measure);

int audit_call(struct thread *thread, const struct site *site, const struct hit *hit);
int audit_library_call(struct thread *thread, const struct hit *hit);
__u32 syscall_detail(struct thread *thread, __u32 number);
__u32 untraced_syscall_detail(__u32 number);

#endif
