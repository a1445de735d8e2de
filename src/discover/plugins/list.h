/* The plug-ins of a file that is not running, as far as its data tells. None of its code is run. */
#ifndef DISCOVER_PLUGINS_LIST_H
#define DISCOVER_PLUGINS_LIST_H

#include "binary/module.h"

#include <stdio.h>

/* False when out of memory. */
bool plugins_list(struct module *module, FILE *out);

#endif
