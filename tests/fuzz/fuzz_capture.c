#include "format/json/read.h"
#include "round_trip.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return round_trip(json_read, data, size);
}
