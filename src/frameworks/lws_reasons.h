/* Why libwebsockets calls a protocol's callback. */
#ifndef FRAMEWORKS_LWS_REASONS_H
#define FRAMEWORKS_LWS_REASONS_H

#include "plan/callback.h"

extern const struct key_scheme lws_reasons;

#endif
