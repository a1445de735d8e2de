/* A stripped Go program still names its functions, in the table that its runtime needs. */
#ifndef BINARY_GO_SYMBOLS_H
#define BINARY_GO_SYMBOLS_H

#include "binary/module.h"

void add_go_functions(struct module *module);

#endif
