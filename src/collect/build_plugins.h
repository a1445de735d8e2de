/* Says which plug-in a node is an instance of, and which plug-in's code a frame is in. */
#ifndef COLLECT_BUILD_PLUGINS_H
#define COLLECT_BUILD_PLUGINS_H

#include "collect/builder.h"

/* Once the tree is built, and all stacks are named. */
void build_plugins(struct builder *builder);

#endif
