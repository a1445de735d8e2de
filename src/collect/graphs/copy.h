/* The books as part of a recording, and then of a snapshot. */
#ifndef COLLECT_GRAPHS_COPY_H
#define COLLECT_GRAPHS_COPY_H

#include "collect/graphs/books.h"

/* A zeroed one is empty. */
struct copied_books {
	struct cbt_snapshot *figures;  /* only graphs, glitches and processes; on BPF's clock */
	VEC(struct kept_chain) chains; /* one for each glitch */
};

/* False when out of memory; free it either way. */
bool books_copy(struct books *books, enum book book, struct copied_books *copy);
void copied_books_free(struct copied_books *copy);

void build_graphs(struct builder *builder);

#endif
