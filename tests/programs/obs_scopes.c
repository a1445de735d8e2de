/* Uses the stand-in for libobs in every way that OBS allows. */
#include "harness.h"

void profile_register_root(const char *name, uint64_t period_ns);
void profile_start(const char *name);
void profile_end(const char *name);

static char early[] = "early", graphics[] = "graphics(33.3333\u00a0ms)", encoder[] = "encoder";
static char tick[] = "tick", twin[] = "tick", unclosed[] = "unclosed", named_late[] = "named late";

static void scope(const char *start, const char *end)
{
	profile_start(start);
	profile_end(end);
}

static void frame(void)
{
	profile_start(graphics);
	scope(tick, tick);
	scope(twin, twin);
	scope(twin, twin);
	scope(NULL, named_late);
	profile_end("matches nothing");
	profile_start(unclosed);
	KEEP(getppid());
	profile_end(graphics);
}

int main(void)
{
	profile_start(early);
	wait_for_go();
	profile_end(early);
	profile_register_root(encoder, 20 * MS);
	for (int i = 0; i < 25; i++) {
		frame();
		scope(encoder, encoder);
	}
	done();
	return 0;
}
