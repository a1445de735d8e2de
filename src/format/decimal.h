#ifndef FORMAT_DECIMAL_H
#define FORMAT_DECIMAL_H

#include "base/text.h"

/* VALUE / 10^PLACES, exactly and without trailing zeros. */
struct short_text decimal_text(uint64_t value, int places);

#endif
