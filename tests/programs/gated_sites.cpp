/* A callback that allocates in two lambdas, and calls a function of its own that it should not. */
#include <functional>
#include <stdlib.h>

void *volatile block;
volatile int preset;

/* NOLINTBEGIN(cert-err58-cpp): the program may end if these throw */
std::function<void()> first = [] {
	block = malloc(1);
	preset = 1;
};
std::function<void()> second = [] {
	block = malloc(2);
	preset = 2;
};

/* NOLINTEND(cert-err58-cpp) */

namespace bank
{
__attribute__((weak)) void load_preset(int number)
{
	preset = number;
}
} // namespace bank

extern "C" __attribute__((weak)) void process()
{
	for (auto *step : { &first, &second })
		(*step)();
	bank::load_preset(3);
	preset = 0;
}

int main()
{
	bank::load_preset(0);
	/* Unrolled, the loop would give each finding several stacks. */
	for (volatile int i = 0; i < 10; i = i + 1)
		process();
}
