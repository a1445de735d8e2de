/* Reading a gate's rules and suppressions. */
#ifndef API_GATE_H
#define API_GATE_H

#include "model/gate.h"

/* Cuts the blanks off both ends, in place. */
char *gate_trim(char *text);

/* The kind of rule that WORD names, in any case and also in the plural; or -1. */
int gate_kind_named(const char *word);

/* NAME is the file's, for messages. */
int gate_read_suppressions(struct cbt_gate *gate, FILE *in, const char *name,
			   struct cbt_error *error);

#endif
