/* A gate's rules, and what they make of a snapshot. */
#ifndef MODEL_GATE_H
#define MODEL_GATE_H

#include "model/names.h"

#include <cbtrace/gate.h>

/* The first are those of enum finding_kind. All but the last two can be suppressed. */
enum rule_kind {
	RULE_BLOCKED = FINDING_KINDS,
	RULE_LATE,
	RULE_REALTIME,
	RULE_GLITCH,
	RULE_THRESHOLD,
};

/* A suppression has the kind of a rule, or one of RealtimeSanitizer's. */
enum {
	SUPPRESS_RTSAN_STACK = RULE_THRESHOLD + 1,
	SUPPRESS_RTSAN_FUNCTION,
	SUPPRESSION_KINDS
};
extern const char *const rule_kind_names[SUPPRESSION_KINDS];

#define STATISTIC_MEAN (-1)

struct rule {
	char *text;	/* as it was given */
	char *callback; /* a glob, or NULL for all */
	int kind;
	double late_share; /* RULE_LATE: what is tolerated, from 0 to 1 */
	enum cbt_node_hist hist;
	double percentile; /* 100 for the maximum, or STATISTIC_MEAN */
	uint64_t limit;
};

struct suppression {
	int kind;
	char *glob;
	char *place; /* file:line */
};

struct cbt_gate {
	VEC(struct rule) rules;
	VEC(struct suppression) suppressions;
	const struct cbt_snapshot *baseline;
	char audits[64];
};

struct violation {
	const struct rule *rule;
	const struct node *node;
	const struct finding *finding;	   /* for the rules about findings */
	const struct open_call *open_call; /* if a call that has not ended is what broke it */
	uint64_t value; /* the late calls, or a threshold's statistic, without our delays */
	char *summary;	/* of a glitch, which has no node */
};

struct doubt {
	char *text;
	const struct node *node; /* NULL if it is about the whole run */
};

/* A zeroed one is empty. */
struct judgement {
	VEC(struct violation) violations;
	VEC(struct violation) excused; /* broken only by our own delays */
	VEC(struct doubt) doubts;      /* why the snapshot is not evidence enough */
	bool *used;		       /* for each suppression */
	size_t suppressed, in_baseline;
	bool out_of_memory;
};

/* By all rules but `glitch`. False when out of memory; free the judgement either way. */
bool gate_judge(const struct cbt_gate *gate, const struct cbt_snapshot *snapshot,
		struct judgement *judgement);
void judgement_free(struct judgement *judgement);

/* The audit bits that a rule needs, or 0. */
unsigned rule_audit(const struct rule *rule);

/* Whether the rule is about NODE. A rule about findings covers what lies beneath it too. */
bool rule_covers(const struct rule *rule, const struct cbt_snapshot *snapshot,
		 const struct node *node);

const struct cbt_hist *rule_hist(const struct rule *rule, const struct node *node);

#endif
