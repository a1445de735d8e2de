/* A log renders only as text, so it makes no round trip. */
#include "format/obs_log/read.h"
#include "format/text/write.h"
#include "round_trip.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cbt_snapshot *snapshot = size ? read_with(obs_log_read, data, size) : NULL;

	if (snapshot) {
		free(write_with(text_write, snapshot, SECTION_ALL));
		cbt_snapshot_filter(snapshot, (const char *[]){ "[a-m]*" }, 1, NULL);
		free(write_with(text_write, snapshot, 0));
	}
	cbt_snapshot_free(snapshot);
	return 0;
}
