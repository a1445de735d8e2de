/* The program may have chosen a locale with decimal commas, which no file format has. */
#ifndef FORMAT_PLAIN_LOCALE_H
#define FORMAT_PLAIN_LOCALE_H

#include <locale.h>

/* Puts this thread in the C locale and returns the one before; NULL when out of memory. */
static inline locale_t plain_locale_enter(void)
{
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);

	return plain ? uselocale(plain) : NULL;
}

static inline void plain_locale_leave(locale_t previous)
{
	if (previous)
		freelocale(uselocale(previous));
}

#endif
