#include "collect/graphs/books.h"

#include "collect/graphs/tally.h"
#include "model/merge_graphs.h"

#include <stdio.h>
#include <string.h>

#define BUCKET_BITS 5
/* Of the members that have left, so many keep their own counts; and so many more if blamed. */
#define REMEMBERED_MEMBERS 64

#define EACH_BOOK(name)                                                                            \
	for (enum book name = 0; name < BOOKS; name++) /* NOLINT: it declares that */

static void clear_member(struct graph_member *counts)
{
	hist_free(&counts->wait);
	hist_free(&counts->busy);
	counts->blamed = 0;
}

static void free_member(struct live_member *member)
{
	EACH_BOOK(each)
	clear_member(&member->counts[each]);
	VEC_FREE(&member->untallied);
	free(member);
}

static void free_graph(struct live_graph *graph)
{
	VEC_EACH(member, &graph->members)
		free_member(*member);
	VEC_FREE(&graph->members);
	EACH_BOOK(each)
	graph_free(&graph->counts[each]);
	table_free(&graph->culprits);
	free(graph);
}

bool add_member_times(struct graph_member *into, const struct graph_member *from)
{
	return hist_merge(&into->wait, &from->wait) && hist_merge(&into->busy, &from->busy);
}

void books_clear(struct books *books, enum book book)
{
	VEC_EACH(graph, &books->graphs) {
		VEC_EACH(member, &(*graph)->members) {
			struct graph_member *counts = (*member)->counts;

			tally_member(*graph, *member);
			if (book == BOOK_OF_WINDOW)
				books->out_of_memory |=
					!add_member_times(&counts[BOOK_OF_RUN], &counts[book]);
			clear_member(&counts[book]);
		}
		(*graph)->has_streams &= !(*graph)->has_ended;
		graph_free(&(*graph)->counts[book]);
		(*graph)->counts[book] = (struct graph){ 0 };
	}
	VEC_EACH(glitch, &books->glitches[book])
		VEC_FREE(&glitch->steps);
	VEC_FREE(&books->glitches[book]);
}

void books_free(struct books *books)
{
	EACH_BOOK(each)
	books_clear(books, each);
	VEC_EACH(graph, &books->graphs)
		free_graph(*graph);
	VEC_FREE(&books->graphs);
}

/* Metrics add up graphs of one name, so the sum must not fall when one of them is forgotten. */
static bool hand_on_counts(const struct books *books, const struct live_graph *from)
{
	bool has_namesake = false;

	VEC_EACH(each, &books->graphs) {
		struct live_graph *heir = *each;

		if (heir == from || heir->server != from->server ||
		    strcmp(heir->name, from->name) != 0)
			continue;
		has_namesake = true;
		if (!heir->has_ended)
			continue;
		for (enum book book = 0; book < BOOKS; book++)
			heir->books->out_of_memory |=
				!graph_add_counts(&heir->counts[book], &from->counts[book]);
		return true;
	}
	return !has_namesake;
}

/* The oldest that has ended gives way, but not one with xruns to tell of. */
static bool make_room_for_graph(struct books *books)
{
	struct live_graph *spare = NULL;

	if (books->graphs.count < MOST_GRAPHS)
		return true;
	VEC_EACH(graph, &books->graphs)
		if (!spare && (*graph)->has_ended && !(*graph)->counts[BOOK_OF_RUN].xruns &&
		    hand_on_counts(books, *graph))
			spare = *graph;
	if (!spare)
		return false;
	VEC_KEEP(graph, &books->graphs, *graph != spare);
	free_graph(spare);
	return true;
}

struct live_graph *books_add_graph(struct books *books, enum server_kind server, int pid)
{
	struct live_graph *graph = make_room_for_graph(books) ? malloc(sizeof(*graph)) : NULL;

	if (graph && VEC_APPEND(&books->graphs, &graph, 1)) {
		*graph = (struct live_graph){ server, .pid = pid, .books = books,
					      .serial = ++books->last_serial };
		return graph;
	}
	free(graph);
	books->refused++;
	return NULL;
}

void books_end_graph(struct live_graph *graph)
{
	graph->has_ended = true;
}

struct live_member *books_add_member(struct live_graph *graph)
{
	struct live_member *member = NULL;
	size_t present = 0;

	VEC_EACH(other, &graph->members)
		present += !(*other)->has_left;
	if (present < MOST_MEMBERS)
		member = calloc(1, sizeof(*member));
	if (member && VEC_APPEND(&graph->members, &member, 1)) {
		member->serial = ++graph->books->last_serial;
		return member;
	}
	free(member);
	graph->books->refused++;
	return NULL;
}

static void fold_into_others(struct live_graph *graph, struct live_member *member)
{
	if (!graph->others)
		graph->others = books_add_member(graph);
	if (!graph->others)
		return;
	strcpy(graph->others->name, "(earlier members)");
	graph->others->usual_offset = UINT64_MAX;
	EACH_BOOK(each)
	{
		struct graph_member *into = &graph->others->counts[each];

		into->blamed += member->counts[each].blamed;
		graph->books->out_of_memory |= !add_member_times(into, &member->counts[each]);
	}
	VEC_KEEP(other, &graph->members, *other != member);
	free_member(member);
}

void books_member_left(struct live_graph *graph, struct live_member *member)
{
	bool was_blamed = member->counts[BOOK_OF_RUN].blamed;
	struct live_member *oldest = NULL;
	size_t alike = 0;

	member->has_left = true;
	tally_member(graph, member);
	VEC_EACH(other, &graph->members)
		if ((*other)->has_left && !!(*other)->counts[BOOK_OF_RUN].blamed == was_blamed &&
		    !alike++)
			oldest = *other;
	if (oldest && alike > REMEMBERED_MEMBERS)
		fold_into_others(graph, oldest);
}

void books_name_member(struct live_graph *graph, struct live_member *member, const char *name,
		       int pid)
{
	if (member->pid == pid && !strncmp(member->name, name, sizeof(member->name) - 1))
		return;
	snprintf(member->name, sizeof(member->name), "%s", name);
	member->pid = pid;
	EACH_BOOK(each)
	VEC_EACH(glitch, &graph->books->glitches[each])
		VEC_EACH(kept, &glitch->steps) {
			if (kept->member != member->serial)
				continue;
			memcpy(kept->name, member->name, sizeof(kept->name));
			kept->step.pid = pid ?: kept->step.pid;
		}
}

static void observe(struct books *books, struct cbt_hist *hist, uint64_t value)
{
	int spare_bits = value >> BUCKET_BITS ? 63 - __builtin_clzll(value) - BUCKET_BITS : 0;
	uint64_t width = 1ULL << spare_bits;

	books->out_of_memory |= !hist_add_bin(hist, (value & ~(width - 1)) + width / 2, 1);
	hist_add_totals(hist, 1, value, value, value);
}

/* No outlier moves it by more than a step, and it follows a new quantum within a few dozen runs. */
static void follow_median(uint64_t *median, uint64_t value, uint64_t runs)
{
	uint64_t step = *median / (runs < FIRST_RUNS ? 2 : 32) + 1;

	if (!runs || (value < *median + step && value + step > *median))
		*median = value;
	else
		*median += value > *median ? step : -step;
}

void books_count_run(struct live_graph *graph, struct live_member *member, uint64_t offset,
		     uint64_t wait_ns, uint64_t busy_ns)
{
	follow_median(&member->usual_offset, offset, member->runs);
	follow_median(&member->usual_wait, wait_ns, member->runs);
	follow_median(&member->usual_busy, busy_ns, member->runs++);
	observe(graph->books, &member->counts[BOOK_OF_WINDOW].wait, wait_ns);
	observe(graph->books, &member->counts[BOOK_OF_WINDOW].busy, busy_ns);
}

void books_count_cycle(struct live_graph *graph, uint64_t duration_ns, bool missed)
{
	EACH_BOOK(each)
	{
		graph->counts[each].cycles++;
		graph->counts[each].missed_cycles += missed;
		observe(graph->books, &graph->counts[each].duration, duration_ns);
	}
}

void books_count_glitch(struct live_graph *graph, struct live_member *culprit,
			const struct kept_glitch *glitch, const struct kept_step *step)
{
	tally_glitch(graph, culprit, glitch, step);
	EACH_BOOK(each)
	{
		graph->counts[each].xruns++;
		graph->counts[each].unheard += !glitch->glitch.heard;
		if (culprit)
			culprit->counts[each].blamed++;
	}
}

/* The glitch that one of OVER_NS would replace, or NULL. */
static struct kept_glitch *find_milder(const struct books *books, enum book book, uint64_t over_ns)
{
	struct kept_glitch *mildest = NULL;

	VEC_EACH(kept, &books->glitches[book])
		if (kept->glitch.over_ns < (mildest ? mildest->glitch.over_ns : over_ns))
			mildest = kept;
	return mildest;
}

bool books_would_keep(const struct books *books, uint64_t over_ns)
{
	EACH_BOOK(each)
	if (books->glitches[each].count < books->keep || find_milder(books, each, over_ns))
		return true;
	return false;
}

struct kept_step books_step_of(const struct live_member *member)
{
	struct kept_step kept = { .step = { .pid = member->pid,
					    .usual_wait_ns = member->usual_wait,
					    .usual_busy_ns = member->usual_busy,
					    .woken_by = NO_STEP },
				  .member = member->serial };

	memcpy(kept.name, member->name, sizeof(kept.name));
	return kept;
}

struct glitch_step *books_add_step(struct live_graph *graph, struct kept_glitch *glitch,
				   const struct live_member *member)
{
	struct kept_step *kept = VEC_ADD(&glitch->steps);

	graph->books->out_of_memory |= !kept;
	if (!kept)
		return NULL;
	*kept = books_step_of(member);
	return &kept->step;
}

void books_follow_culprit(struct live_graph *graph, struct kept_glitch *glitch,
			  const struct lost_time *lost)
{
	struct books *books = graph->books;

	books->out_of_memory |=
		!chains_follow_time(books->chains, books->stacks, lost, &glitch->chain);
}

void books_keep_glitch(struct live_graph *graph, struct kept_glitch *glitch)
{
	struct books *books = graph->books;

	glitch->graph = graph->serial;
	EACH_BOOK(each)
	{
		struct kept_glitch *place =
			books->glitches[each].count < books->keep
				? VEC_ADD(&books->glitches[each])
				: find_milder(books, each, glitch->glitch.over_ns);

		if (!place)
			continue;
		VEC_FREE(&place->steps);
		*place = *glitch;
		memset(&place->steps, 0, sizeof(place->steps));
		books->out_of_memory |= !VEC_APPEND_ALL(&place->steps, &glitch->steps);
	}
	VEC_FREE(&glitch->steps);
}
