/* With -DLIBRARY, two versions of one function; otherwise a program that calls both. */
#include "harness.h"

#ifdef LIBRARY
PROBED int render_old(void)
{
	return 1;
}

PROBED int render_new(void)
{
	return 2;
}
__asm__(".symver render_old, render@V1\n.symver render_new, render@@V2");
#else
int render(void), render_v1(void);
__asm__(".symver render_v1, render@V1");

int main(void)
{
	for (wait_for_go();; done())
		CHECK(render() + render() + render() + render_v1() == 7);
}
#endif
