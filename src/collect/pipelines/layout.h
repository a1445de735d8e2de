/* What was counted of the stages, and which of them pass frames to one another. */
#ifndef COLLECT_PIPELINES_LAYOUT_H
#define COLLECT_PIPELINES_LAYOUT_H

#include "collect/builder.h"

/* One input of a stage. */
struct link {
	struct known_stage *from, *to; /* the first is NULL if it is not known */
	enum stage_fact fact;
	const struct total *total;
	uint32_t input; /* links that follow one another at one input have the same */
};

struct known_stage {
	const struct node_facts *facts;
	enum stage_call call;
	struct pipeline_stage figures;
	struct known_stage *joined; /* leads to the one that stands for its pipeline */
	size_t depth;		    /* how many stages come before it */
	uint64_t samples;
	const struct cbt_hist *flush;	    /* its calls after its input had ended, or NULL */
	const struct cbt_hist *other_speed; /* see FACT_OTHER_SPEED; or NULL */
	uint64_t uncut_frame_ns;	    /* see FACT_CUT_SHORT; or 0 */
	bool waited_for_clock;
};

struct layout {
	VEC(struct known_stage) stages;
	VEC(struct link) links;
};

/* After the tree. Whoever takes a stage's figures frees their samples. */
struct layout layout_find(struct builder *builder);
void layout_free(struct layout *layout);

/* The same for all stages of one pipeline. */
struct known_stage *layout_leader(struct known_stage *stage);

#endif
