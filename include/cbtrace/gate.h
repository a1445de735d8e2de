/* A gate passes or fails a snapshot by rules such as "syscall,alloc,p99>2ms". */
#ifndef CBTRACE_GATE_H
#define CBTRACE_GATE_H

#include <cbtrace/error.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

struct cbt_gate;
struct cbt_render_options;
struct cbt_snapshot;

enum cbt_gate_result {
	CBT_GATE_PASSED,
	CBT_GATE_TRIPPED,
	CBT_GATE_NO_EVIDENCE, /* nothing tripped, but the snapshot cannot show that nothing would */
};

/* NULL when out of memory. */
struct cbt_gate *cbt_gate_new(void);
void cbt_gate_free(struct cbt_gate *gate);

/* Adds a comma-separated list, as --fail-on takes it. A malformed one is CBT_BAD_USAGE. */
int cbt_gate_add_rules(struct cbt_gate *gate, const char *rules, struct cbt_error *error);

/* Adds the KIND:GLOB lines of a file, which may be one of RealtimeSanitizer's. */
int cbt_gate_add_suppressions(struct cbt_gate *gate, const char *path, struct cbt_error *error);

/* From now on only what BASELINE lacks can trip. It must stay valid while the gate is used. */
int cbt_gate_set_baseline(struct cbt_gate *gate, const struct cbt_snapshot *baseline,
			  struct cbt_error *error);

/* The audits that the rules need, as a list for the "audit" option; "" if they need none. */
const char *cbt_gate_audits(const struct cbt_gate *gate);

/* Writes the violations and the outcome to OUT. Returns an enum cbt_gate_result, or -1. */
int cbt_gate_check(const struct cbt_gate *gate, const struct cbt_snapshot *snapshot, FILE *out,
		   struct cbt_error *error);

/*
 * Saves the same judgement as JUnit XML, replacing PATH whole. Of OPTIONS, which may be NULL, only
 * the owner counts. With no SNAPSHOT it only checks that PATH can be written.
 */
int cbt_gate_save_junit(const struct cbt_gate *gate, const struct cbt_snapshot *snapshot,
			const struct cbt_render_options *options, const char *path,
			struct cbt_error *error);

#ifdef __cplusplus
}
#endif
#endif
